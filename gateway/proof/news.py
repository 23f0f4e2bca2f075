"""Finds the spans that the next checkpoint should hold."""

from collections.abc import Mapping
from datetime import timedelta

from audit.census import Extent
from audit.checkpoint import Span
from audit.cutting import Cutter
from audit.instants import to_us
from audit.record import Mark
from audit.survey import Survey
from gateway.proof.effort import hashing
from gateway.proof.standing import Standing

PAGE_RECORDS = 16_384
# A record is first looked for no earlier than this before the one that it follows.
CLOCK_SLACK = timedelta(hours=1)

_FAR_US = 1 << 53


async def new_spans(survey: Survey, standing: Standing, tips: Mapping[str, int]) -> list[Span]:
    """Up to each writer's mark, and then whatever it left beyond that, as far as its tip in the journal."""
    spans: list[Span] = []
    for writer in sorted(filter(standing.knows, {*standing.marks, *tips})):
        head, mark = standing.head(writer), standing.marks.get(writer)
        if mark and mark.seq > head.seq:
            spans += await _up_to(survey, head, mark)
            head = mark
        if (last := min(tips.get(writer, 0), standing.ends.get(writer, _FAR_US))) > head.seq:
            spans += (await _read(survey, Cutter(head, adopting=True), head, last, -_FAR_US)).adopted()
    return spans


async def _up_to(survey: Survey, head: Mark, mark: Mark) -> list[Span]:
    for since_us in (to_us(head.at - CLOCK_SLACK), -_FAR_US):
        spans = (await _read(survey, Cutter(head), head, mark.seq, since_us)).spans_to(mark)
        if all(span.root for span in spans):
            break
    return spans


async def _read(survey: Survey, cutter: Cutter, head: Mark, last: int, since_us: int) -> Cutter:
    for first in range(head.seq + 1, last + 1, PAGE_RECORDS):
        wanted = Extent(head.writer, first, min(last, first + PAGE_RECORDS - 1), since_us, _FAR_US)
        lines = await survey.digests(wanted)
        cutter = await hashing(len(lines), cutter.feed, lines)
        if cutter.has_stopped(wanted.last):
            break
    return cutter
