"""The signing key, the checkpoints, and what finds one's way among them. Times are microseconds since the epoch."""

from sqlalchemy import BigInteger, Boolean, Column, Index, Table, Text, text

from gateway.directory.tables import metadata, required

# One row.
signing_key = Table(
    "signing_key",
    metadata,
    Column("slot", Text, primary_key=True),
    Column("sealed", Text, nullable=False, info={"sealed": True}),
)
checkpoints = Table(
    "checkpoints",
    metadata,
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    required("line", Text),
    required("hands_over", Boolean),
    required("expired_before_us", BigInteger),
    Index("handovers", "number", postgresql_where=text("hands_over")),
)
spans = Table(
    "checkpoint_spans",
    metadata,
    Column("writer", Text, primary_key=True),
    Column("last", BigInteger, primary_key=True),
    required("checkpoint", BigInteger),
    required("records", BigInteger),
    required("earliest_us", BigInteger),
    required("latest_us", BigInteger),
    Index("spans_by_time", "latest_us"),
)
# Each writer's newest signed record. `ends` is set once it is known to have made none after that number.
writers = Table(
    "checkpoint_writers",
    metadata,
    Column("writer", Text, primary_key=True),
    required("at_us", BigInteger),
    required("seq", BigInteger),
    required("hash", Text),
    Column("ends", BigInteger),
)
# The signed records that were gone when staff last accepted a loss.
gaps = Table(
    "checkpoint_gaps",
    metadata,
    Column("writer", Text, primary_key=True),
    Column("first", BigInteger, primary_key=True),
    required("last", BigInteger),
)
progress = Table(
    "proof_progress", metadata, Column("task", Text, primary_key=True), required("position", BigInteger)
)
