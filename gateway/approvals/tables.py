"""The queue of held orders."""

from sqlalchemy import BigInteger, Column, Index, Integer, Table, Text, text

from gateway.directory.tables import metadata, required

# `hold` and `body` are JSON as text, since JSONB cannot hold a NUL. The other columns are copies, for searching.
approvals = Table(
    "approvals",
    metadata,
    Column("id", Text, primary_key=True),
    required("client_id", Text),
    required("key_id", Text),
    required("order_id", Text),
    required("state", Text),
    required("held_at_ms", BigInteger),
    Column("due_ms", BigInteger),
    required("version", Integer),
    required("hold", Text),
    required("body", Text),
    Index("approvals_by_client", "client_id", "id"),
    Index("approvals_by_order", "order_id"),
    Index("approvals_by_age", "held_at_ms"),
    Index("approvals_unfinished", "client_id", postgresql_where=text("due_ms IS NOT NULL")),
)
