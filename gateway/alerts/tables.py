"""Where alerts go, what has been noticed, and the outbox."""

from sqlalchemy import BigInteger, Boolean, Column, ForeignKey, Index, Integer, Table, Text, text
from sqlalchemy.dialects.postgresql import ARRAY

from gateway.directory.tables import metadata, required

destinations = Table(
    "alert_destinations",
    metadata,
    Column("name", Text, primary_key=True),
    required("kind", Text),
    # As much of the address as may be shown.
    required("shown", Text),
    # Empty means every topic.
    required("topics", ARRAY(Text)),
    Column("sealed", Text, nullable=False, info={"sealed": True}),
)
# While a row is here, no process tells of it again.
conditions = Table(
    "alert_conditions",
    metadata,
    Column("topic", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    required("text", Text),
    required("urgent", Boolean),
    required("seen_ms", BigInteger),
    Column("alert_id", Text),
    Index("alert_conditions_untold", "topic", postgresql_where=text("alert_id IS NULL")),
)
alerts = Table(
    "alerts",
    metadata,
    Column("id", Text, primary_key=True),
    required("topic", Text),
    required("at_ms", BigInteger),
    required("count", Integer),
    required("items", ARRAY(Text)),
    Index("alerts_by_age", "at_ms"),
)
deliveries = Table(
    "alert_deliveries",
    metadata,
    Column("alert_id", Text, ForeignKey("alerts.id", ondelete="CASCADE"), primary_key=True),
    Column("destination", Text, primary_key=True),
    required("state", Text),
    required("attempts", Integer),
    # Null once no more attempts will be made.
    Column("due_ms", BigInteger),
    Column("problem", Text),
    Index("alert_deliveries_due", "due_ms", postgresql_where=text("due_ms IS NOT NULL")),
)
