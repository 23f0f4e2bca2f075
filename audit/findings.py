"""What a check of a file found, and the words that every check uses for its limits."""

from datetime import datetime

from msgspec import Struct

from audit.verify import BrokenChain


class BadRecord(Struct, frozen=True):
    """`writer` and `seq` are null when the fault is not in a record, and `line` when it is not in an export."""

    writer: str | None
    seq: int | None
    problem: str
    line: int | None = None


class Findings(Struct, frozen=True):
    """`ok` is false for a fault, which `first_bad` names, and also for a loss that staff have accepted."""

    ok: bool
    records: int
    first_bad: BadRecord | None
    # The number of the newest checkpoint, and when the check or the file was made.
    checkpoint: int
    at: datetime | None
    # All of this in a few sentences, for people.
    summary: str
    lost: int = 0
    adopted: int = 0


def first_bad(broken: BrokenChain, line: int | None = None) -> BadRecord:
    return BadRecord(broken.writer, broken.seq, broken.problem, line)


def failure_text(bad: BadRecord) -> str:
    line = f" at line {bad.line}" if bad.line else ""
    seq = "" if bad.seq is None else f" (seq {bad.seq})"
    return f"Verification failed{line}: {bad.problem}{seq}."


def failed(broken: BrokenChain, line: int | None = None, records: int = 0) -> Findings:
    bad = first_bad(broken, line)
    return Findings(False, records, bad, 0, None, failure_text(bad))


def outcome_text(
    records: int, checkpoint: int, lost: int, adopted: int, expired_before: datetime | None
) -> str:
    matching = f"{records:,} records match the signed checkpoints, up to number {checkpoint}."
    sentences = (
        f"Not complete: {lost:,} records fall in a loss that staff accepted. The other {matching}"
        if lost
        else f"Verified: {matching}",
        adopted
        and f"{adopted:,} were found after a crash with no word from their writer, "
        "and are vouched for only from when they were signed.",
        expired_before and f"Records from before {expired_before:%Y-%m-%d} (UTC) have expired.",
    )
    return " ".join(sentence for sentence in sentences if sentence)


def copies_text(matched: int, checkpoints: int) -> str:
    return f"Copies confirm {matched:,} of its {checkpoints:,} checkpoints."


def period_text(since: datetime | None, before: datetime | None) -> str:
    ends = (f"{word} {time_text(at)}" for word, at in (("from", since), ("up to", before)) if at)
    return f"This check was of the period {' '.join(ends)}."


def time_text(at: datetime) -> str:
    return at.isoformat(timespec="seconds")
