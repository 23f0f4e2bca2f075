"""Spans as they are read: many small ones in one query, and a large one in several."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import NamedTuple

import msgspec

from audit.census import COPIED_LISTS, COPIED_TEXTS, Census, Extent, Row, rows_in, seq_of
from audit.checkpoint import SPAN_RECORDS_MAX, Span, SpanCheck
from audit.instants import to_us
from audit.losses import Losses, Run
from audit.verify import bad_record

Lines = Mapping[str, list[bytes]]

_Columns = msgspec.defstruct(
    "_Columns",
    [
        ("at", datetime | None, None),
        ("writer", str, ""),
        ("seq", int, 0),
        *((name, str, "") for name in COPIED_TEXTS),
        *((name, list[str], []) for name in COPIED_LISTS),
    ],
)


class Piece(NamedTuple):
    span: Span
    first: int
    last: int

    @property
    def size(self) -> int:
        return self.last - self.first + 1

    @property
    def extent(self) -> Extent:
        return Extent(
            self.span.writer, self.first, self.last, to_us(self.span.earliest), to_us(self.span.latest)
        )

    def lines_in(self, found: Lines) -> list[bytes]:
        lines = found.get(self.span.writer, [])
        return lines[bisect_left(lines, self.first, key=seq_of) : bisect_right(lines, self.last, key=seq_of)]

    def is_lost(self, lines: list[bytes], losses: Losses) -> bool:
        """It lacks just the records that it lacked when staff accepted a loss, or was never seen whole."""
        if not self.span.root:
            return self.span.earliest < losses.accepted_at
        gone = losses.gone(Run(self.span.writer, self.first, self.last))
        return bool(gone) and gone == set(range(self.first, self.last + 1)) - set(map(seq_of, lines))


class Tally(msgspec.Struct):
    """What is carried from one batch to the next."""

    records: int = 0
    lost: int = 0
    check: SpanCheck | None = None


def pieces_of(span: Span) -> Iterator[Piece]:
    for first in range(span.first, span.last + 1, SPAN_RECORDS_MAX):
        yield Piece(span, first, min(span.last, first + SPAN_RECORDS_MAX - 1))


def extents_of(pieces: list[Piece], census: Census) -> list[Extent]:
    """One for each writer."""
    extents: dict[str, Extent] = {}
    for extent in (piece.extent for piece in pieces):
        extents[extent.writer] = extent.joined(extents.get(extent.writer, extent))
    return [census.widen(extent) for extent in extents.values()]


def check_pieces(pieces: list[Piece], found: Lines, losses: Losses, tally: Tally) -> Tally:
    for piece in pieces:
        lines = piece.lines_in(found)
        if piece.is_lost(lines, losses):
            tally.lost += piece.size
            continue
        if piece.first == piece.span.first or not tally.check:
            tally.check = SpanCheck(piece.span)
        for row in rows_in(lines):
            tally.check.step(row.seq, row.digest, row.claimed)
            if row.doubt and (column := _differing_column(row)):
                raise bad_record(piece.span.writer, row.seq, f"was altered: {column} is not as in its body")
        tally.check.require_through(piece.last)
        tally.records += piece.size
    return tally


def _differing_column(row: Row) -> str | None:
    try:
        said, stored = (
            msgspec.structs.asdict(msgspec.json.decode(bytes.fromhex(part), type=_Columns))
            for part in row.doubt.decode().split(":")
        )
    except ValueError:
        return "a column"
    if not said["at"] or to_us(said.pop("at")) != row.at_us:
        return "the column at"
    return next((f"the column {name}" for name in said if said[name] != stored[name]), None)
