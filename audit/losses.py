"""What an accepted loss excuses: the records that were gone when staff accepted it, and no others."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import NamedTuple

from audit.instants import EPOCH


class Run(NamedTuple):
    """Consecutive numbers of one writer."""

    writer: str
    first: int
    last: int


class Losses(NamedTuple):
    accepted_at: datetime
    # For each writer, the signed records that were gone then.
    gaps: Mapping[str, list[Run]]

    def gone(self, wanted: Run) -> set[int]:
        gaps = self.gaps.get(wanted.writer, ())
        return {
            seq for gap in gaps for seq in range(max(gap.first, wanted.first), min(gap.last, wanted.last) + 1)
        }


NO_LOSSES = Losses(EPOCH, {})


def gaps_in(signed: Mapping[str, int], present: Iterable[Run]) -> Iterator[Run]:
    """`signed` has each writer's newest signed number."""
    following = dict.fromkeys(signed, 1)
    for writer, first, last in sorted([*present, *(Run(name, seq + 1, seq) for name, seq in signed.items())]):
        if writer in signed and first <= signed[writer] + 1:
            if following[writer] < first:
                yield Run(writer, following[writer], first - 1)
            following[writer] = max(following[writer], last + 1)
