"""The shadow policy's tables."""

from sqlalchemy import BigInteger, Boolean, Column, Table, Text
from sqlalchemy.dialects.postgresql import JSONB

from gateway.directory.tables import metadata, required

# At most one row: the latest shadow, running or stopped.
shadow = Table("shadow", metadata, Column("slot", Text, primary_key=True), required("trial", JSONB))
# Apart from `shadow`, so that counting does not wake every process's directory.
shadow_counts = Table(
    "shadow_counts",
    metadata,
    Column("id", Text, primary_key=True),
    required("version", BigInteger),
    # Each journal writer's last record that has been counted.
    required("reached", JSONB),
    required("newest_us", BigInteger),
    required("report", JSONB),
    required("finished", Boolean),
)
