"""What a check of the live journal found."""

from datetime import datetime

from msgspec import Struct


class BadRecord(Struct, frozen=True):
    """`writer` and `seq` are null when the fault is in a checkpoint."""

    writer: str | None
    seq: int | None
    problem: str


class Verification(Struct, frozen=True):
    """`ok` is false for a fault, which `first_bad` names, and also for a loss that staff have accepted."""

    ok: bool
    records: int
    first_bad: BadRecord | None
    # The number of the newest checkpoint.
    checkpoint: int
    at: datetime
    # All of this in a few sentences, for people.
    summary: str
    since: datetime | None = None
    before: datetime | None = None
    lost: int = 0
    adopted: int = 0
    unsigned: int = 0
