"""The tables of API access. `rows.py` explains their columns."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from gateway.directory.tables import metadata, required


def _revision(table: str) -> tuple[Column[int], Index]:
    """A trigger sets it, so that a process can read only the rows that have changed."""
    column = Column("revision", BigInteger, nullable=False, server_default="0")
    return column, Index(f"{table}_revision", "revision")


api_keys = Table(
    "api_keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("token_sha256", Text, nullable=False, unique=True),
    required("role", Text),
    Column("client_id", Text, ForeignKey("clients.id")),
    required("revoked", Boolean),
    Column("mandate", JSONB(none_as_null=True)),
    Column("label", Text, nullable=False, server_default=""),
    Column("person", Text, nullable=False, server_default=""),
    Column("designated", Boolean),
    Column("redirect_uris", ARRAY(Text), nullable=False, server_default="{}"),
    Column("issued_ms", BigInteger),
    Column("expires_ms", BigInteger),
    Column("earlier_sha256", Text),
    Column("earlier_ends_ms", BigInteger),
    *_revision("api_keys"),
    CheckConstraint(
        "role = 'viewer' OR (role IN ('agent', 'trader')) = (client_id IS NOT NULL)", name="role_fits_client"
    ),
    Index("api_keys_client", "client_id"),
    Index("one_designated_key", "client_id", unique=True, postgresql_where=text("designated")),
)
key_logins = Table(
    "key_logins",
    metadata,
    Column("key_id", Text, ForeignKey("api_keys.id", ondelete="CASCADE"), primary_key=True),
    required("token_sha256", Text),
    required("secret_sha256", Text),
    required("at_ms", BigInteger),
    required("ends_ms", BigInteger),
    *_revision("key_logins"),
)
# An owner's consent that has not yet been exchanged for a token. A key has only its latest.
login_codes = Table(
    "login_codes",
    metadata,
    Column("key_id", Text, ForeignKey("api_keys.id", ondelete="CASCADE"), primary_key=True),
    required("code_sha256", Text),
    required("challenge", Text),
    Column("redirect_uri", Text),
    required("origin", JSONB),
    required("ends_ms", BigInteger),
)
static_ips = Table(
    "static_ips",
    metadata,
    Column("client_id", Text, ForeignKey("clients.id"), primary_key=True),
    required("addresses", ARRAY(Text)),
    Column("family", Text),
    Column("changed_ms", BigInteger),
    *_revision("static_ips"),
    Index("static_ips_addresses", "addresses", postgresql_using="gin"),
)
# Which key seals secrets. It has no row until the first rotation or replacement, and then one.
sealing = Table(
    "sealing",
    metadata,
    Column("slot", Text, primary_key=True),
    required("edition", Integer),
    required("fingerprint", Text),
    required("earlier_secrets", Text),
)
