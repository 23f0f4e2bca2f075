"""Cuts a writer's new records into spans, going by the link that the writer itself gave."""

from contextlib import suppress
from datetime import datetime
from typing import Self

from audit.census import Row, month_of, rows_in
from audit.checkpoint import SPAN_RECORDS_MAX, Span
from audit.instants import from_us
from audit.merkle import root_of
from audit.record import FIRST_LINK, Mark
from audit.verify import BrokenChain, Walk


class Cutter:
    """Is fed the rows that follow `head`, in order."""

    def __init__(self, head: Mark, *, adopting: bool = False) -> None:
        self.is_broken = False
        self._head = head
        self._adopting = adopting
        self._start_at(head)

    def feed(self, lines: list[bytes]) -> Self:
        """Returns itself, since it may have been sent to another process."""
        for row in rows_in(lines):
            if self.is_broken and self._adopting:
                break
            try:
                self._take(row)
            except BrokenChain:
                self.is_broken = True
                if not self._adopting:
                    # What follows may still lead to the writer's link, which would prove it sound.
                    self._start_at(Mark(from_us(row.at_us), self._head.writer, row.seq, _link_in(row)))
        return self

    def has_stopped(self, fed_through: int) -> bool:
        """A crashed writer's tail ends at its first gap."""
        return self._adopting and self._walk.seq < fed_through

    def adopted(self) -> list[Span]:
        """As far as the rows form a chain."""
        self._cut()
        return self._spans

    def spans_to(self, mark: Mark) -> list[Span]:
        """Rows that do not lead to the mark are not vouched for: they get a span with its link and no root."""
        self._cut()
        if (self._walk.seq, self._walk.link.hex()) != (mark.seq, mark.hash):
            return [self._rootless(mark)]
        return [self._rootless(self._base), *self._spans] if self.is_broken else self._spans

    def _start_at(self, base: Mark) -> None:
        self._base = base
        self._walk = Walk(base.writer, base.seq, bytes.fromhex(base.hash))
        self._after = base.hash
        self._spans: list[Span] = []
        self._digests: list[bytes] = []
        self._times: list[int] = []
        self._month = (0, 0)

    def _take(self, row: Row) -> None:
        # A span lies within one month, so that it expires whole.
        if len(self._digests) == SPAN_RECORDS_MAX or not self._month[0] <= row.at_us < self._month[1]:
            self._cut()
            self._month = month_of(row.at_us)
        self._walk.step(row.seq, row.digest, row.claimed)
        self._digests.append(row.digest)
        self._times.append(row.at_us)

    def _cut(self) -> None:
        if not self._digests:
            return
        walk, link, root = self._walk, self._walk.link.hex(), root_of(self._digests).hex()
        first, times = (
            walk.seq - len(self._digests) + 1,
            (from_us(min(self._times)), from_us(max(self._times))),
        )
        self._spans.append(
            Span(walk.writer, first, walk.seq, self._after, link, root, *times, self._adopting)
        )
        self._after, self._digests, self._times = link, [], []

    def _rootless(self, end: Mark) -> Span:
        head = self._head
        times: list[datetime] = sorted((head.at, end.at))
        return Span(head.writer, head.seq + 1, end.seq, head.hash, end.hash, None, times[0], times[1])


def _link_in(row: Row) -> str:
    with suppress(ValueError):
        if len(link := bytes.fromhex(row.claimed.decode())) == len(FIRST_LINK):
            return link.hex()
    return FIRST_LINK.hex()
