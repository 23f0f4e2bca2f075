"""What a survey of the journal finds. Workers read these, and need no ClickHouse client to do so."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from audit.instants import from_us, to_us

BLOCK_RECORDS = 4_096
COPIED_TEXTS = ("kind", "client_id", "order_id", "decision_id", "verdict", "symbol", "algo_id", "strategy_id")
COPIED_LISTS = ("codes", "refs")


class Extent(NamedTuple):
    """Some of one writer's rows: the range of their numbers, and of their times in microseconds."""

    writer: str
    first: int
    last: int
    earliest_us: int
    latest_us: int

    def joined(self, other: "Extent") -> "Extent":
        return Extent(
            self.writer,
            min(self.first, other.first),
            max(self.last, other.last),
            min(self.earliest_us, other.earliest_us),
            max(self.latest_us, other.latest_us),
        )


class Row(NamedTuple):
    seq: int
    at_us: int
    claimed: bytes
    digest: bytes
    # The body and the columns, if they seem to differ.
    doubt: bytes


class Census:
    """Where each writer's rows really are, whatever a checkpoint says."""

    def __init__(self, blocks: list[Extent]) -> None:
        self.writers: dict[str, Extent] = {}
        self._blocks = {(block.writer, block.first // BLOCK_RECORDS): block for block in blocks}
        for block in blocks:
            self.writers[block.writer] = block.joined(self.writers.get(block.writer, block))

    @property
    def tips(self) -> dict[str, int]:
        return {writer: extent.last for writer, extent in self.writers.items()}

    def widen(self, wanted: Extent) -> Extent:
        """So that a second copy of a record is read too, whatever time it gives."""
        wide = wanted
        for number in range(wanted.first // BLOCK_RECORDS, wanted.last // BLOCK_RECORDS + 1):
            wide = wide.joined(self._blocks.get((wanted.writer, number), wide))
        return wide._replace(first=wanted.first, last=wanted.last)


def rows_in(lines: list[bytes]) -> Iterator[Row]:
    for line in lines:
        seq, at_us, claimed, digest, doubt = line.split(b" ")
        yield Row(int(seq), int(at_us), claimed, bytes.fromhex(digest.decode()), doubt)


def seq_of(line: bytes) -> int:
    return int(line[: line.index(b" ")])


def month_of(at_us: int) -> tuple[int, int]:
    """The first instant of its month, and of the next."""
    at = from_us(at_us)
    start = datetime(at.year, at.month, 1, tzinfo=UTC)
    return to_us(start), to_us(start.replace(year=at.year + at.month // 12, month=at.month % 12 + 1))
