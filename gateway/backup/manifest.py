"""What a backup says about itself, and the names of its parts. `docs/backup.md` specifies the format."""

from datetime import datetime

from msgspec import Struct

FORMAT = 1
MANIFEST = "manifest.json"
SECRET = "keys/secret"  # noqa: S105
JOURNAL = "journal"
DATABASE = "database"
DEMO_BROKER = "demo-broker"
END = "end"
# In the data folder.
DEMO_BROKER_LOG = "broker/log.jsonl"


class BadBackup(Exception):
    """The file cannot be opened or trusted. The message says where, or what to give instead."""


class TableCopy(Struct, frozen=True):
    name: str
    columns: list[str]
    rows: int = 0


class Head(Struct, frozen=True):
    """How far one writer had come."""

    writer: str
    seq: int
    at_us: int
    # A retried insert's second copies are counted.
    rows: int


class Manifest(Struct, frozen=True):
    format: int
    backup_id: str
    install_id: str
    demo: bool
    version: str
    policy_revision: str
    # Nothing that was stored before this is missing.
    taken_at: datetime
    database_revision: str
    # A table comes after those that it refers to.
    tables: list[TableCopy]
    heads: list[Head]

    @property
    def journal_rows(self) -> int:
        return sum(head.rows for head in self.heads)
