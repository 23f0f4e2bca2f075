"""Each restore that this install has been through."""

from sqlalchemy import BigInteger, Boolean, Column, Table, Text

from gateway.directory.tables import metadata, required

restores = Table(
    "restores",
    metadata,
    Column("id", Text, primary_key=True),
    required("backup_id", Text),
    # The install lacks whatever happened between these two.
    required("lacks_from_ms", BigInteger),
    required("lacks_to_ms", BigInteger),
    required("kill_id", Text),
    required("kept_broker_logins", Boolean),
)
