"""The tables as they are today. `migrations/` gets a database there, and a test checks that the two agree.

Money is in 1/10,000 rupee, and times are milliseconds since the epoch.
"""

from sqlalchemy import (
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    ForeignKey,
    Integer,
    MetaData,
    Table,
    Text,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

metadata = MetaData()


def _required(name: str, kind: object) -> Column[object]:
    return Column(name, kind, nullable=False)  # type: ignore[arg-type]


install = Table(
    "install",
    metadata,
    Column("id", Text, primary_key=True),
    _required("demo", Boolean),
    _required("key_fingerprint", Text),
    # Staff have accepted that journal records from before this time may be gone.
    _required("journal_lost_before_ms", BigInteger),
)
# Triggers count the changes to each section, so that a poll costs one small query.
revisions = Table(
    "revisions", metadata, Column("section", Text, primary_key=True), _required("count", BigInteger)
)
clients = Table(
    "clients",
    metadata,
    Column("id", Text, primary_key=True),
    _required("status", Text),
    _required("segments", ARRAY(Text)),
    _required("order_value", BigInteger),
    _required("exposure", BigInteger),
    _required("collar_bps", Integer),
    _required("orders_per_second", Integer),
    _required("daily_loss", BigInteger),
    CheckConstraint("id ~ '^[A-Za-z0-9_-]{1,32}$'", name="plain_id"),
    # With no rate at all, not even a cancel could be sent.
    CheckConstraint("orders_per_second >= 1 AND daily_loss > 0", name="usable_limits"),
)
api_keys = Table(
    "api_keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("token_sha256", Text, nullable=False, unique=True),
    _required("role", Text),
    Column("client_id", Text, ForeignKey("clients.id")),
    _required("revoked", Boolean),
    CheckConstraint("(role = 'agent') = (client_id IS NOT NULL)", name="agents_have_a_client"),
)
algos = Table(
    "algos",
    metadata,
    Column("client_id", Text, ForeignKey("clients.id"), primary_key=True),
    Column("venue", Text, primary_key=True),
    Column("algo_id", Text, primary_key=True),
)
broker_logins = Table(
    "broker_logins",
    metadata,
    Column("client_id", Text, ForeignKey("clients.id"), primary_key=True),
    _required("id", Text),
    _required("sealed", Text),
    Column("expires_ms", BigInteger),
)
instruments = Table(
    "instruments",
    metadata,
    Column("exchange", Text, primary_key=True),
    Column("symbol", Text, primary_key=True),
    _required("kind", Text),
    _required("segment", Text),
    _required("underlying", Text),
    _required("on_index", Boolean),
    _required("tick", BigInteger),
    _required("lot", Integer),
    _required("permitted", Boolean),
)
trading_days = Table(
    "trading_days",
    metadata,
    Column("date", Text, primary_key=True),
    _required("starts_ms", BigInteger),
    _required("hours", JSONB),
    Column("banned", ARRAY(Text)),
)
kills = Table(
    "kills",
    metadata,
    Column("id", Text, primary_key=True),
    _required("kill", JSONB),
    _required("lifted", Boolean),
)
policies = Table(
    "policies", metadata, Column("revision", Text, primary_key=True), _required("sources", JSONB)
)
# The newest record known to be stored, for each process that ever wrote to the journal.
journal_writers = Table(
    "journal_writers",
    metadata,
    Column("writer", Text, primary_key=True),
    _required("at_us", BigInteger),
    _required("seq", BigInteger),
    _required("hash", Text),
)
