"""Counts of a stretch of the journal, in a form that can be added to those of the next."""

from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import msgspec

from audit.instants import instant
from audit.query import JournalReader
from audit.store import TABLE
from gateway.journal.records import DECISION, OUTCOME
from gateway.pipeline.answers import INSUFFICIENT_MARGIN

MINUTE_MS = 60_000
VERDICTS = ("allow", "hold", "deny")

_PERIOD = f"at >= {instant('since')} AND at < {instant('before')}"
# No body is read. A decision's ID starts with the time at which it began, and an accepted request's outcome has the
# broker's number beside its tag. Times keep two digits. A record that was stored twice has one sequence number.
_COUNTS = f"""
WITH toUnixTimestamp64Milli(at) AS at_ms,
    greatest(at_ms - toInt64(reinterpretAsUInt64(reverse(unhex(substring(decision_id, 1, 12))))), 0) AS ms
SELECT greatest(intDiv(at_ms, {MINUTE_MS}), {{earliest:Int64}}) AS minute,
    multiIf(kind = '{DECISION}', toString(verdict), kind != '{OUTCOME}', '',
        notEmpty(codes), 'failed', length(refs) > 1, 'accepted', '') AS what,
    if(what = 'deny', arraySort(each -> each = '{INSUFFICIENT_MARGIN}', codes)[1], '') AS code,
    if(what = 'accepted', ms - ms % multiIf(ms < 100, 1, ms < 1000, 10, ms < 10000, 100, 1000), 0) AS took_ms,
    groupBitmap(seq) AS records, count() AS stored
FROM {TABLE} WHERE {_PERIOD} GROUP BY minute, writer, what, code, took_ms"""  # noqa: S608


class _Group(msgspec.Struct):
    minute: int
    what: str
    code: str
    took_ms: int
    records: int
    stored: int


_decode_group = msgspec.json.Decoder(_Group).decode


class Latency(NamedTuple):
    p50_ms: int
    p99_ms: int


@dataclass(frozen=True)
class Tally:
    # Decisions by verdict, and allowed requests as `accepted` by the broker or `failed`.
    counts: Counter[str] = field(default_factory=Counter)
    # Each denial once, under its first code. Margin comes last, as it is not asked for once an order is denied.
    denials: Counter[str] = field(default_factory=Counter)
    took_ms: Counter[int] = field(default_factory=Counter)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.counts + other.counts, self.denials + other.denials, self.took_ms + other.took_ms)

    @cached_property
    def decisions(self) -> int:
        return sum(self.counts[verdict] for verdict in VERDICTS)

    @cached_property
    def latency(self) -> Latency | None:
        """From the start of a decision to the broker's acceptance."""
        times = sorted(self.took_ms)
        ranks = list(accumulate(self.took_ms[each] for each in times))
        if not times:
            return None
        return Latency(*(times[bisect_left(ranks, ranks[-1] * percent / 100)] for percent in (50, 99)))


@dataclass(frozen=True)
class Stretch:
    total: Tally = field(default_factory=Tally)
    # By minutes since the epoch.
    minutes: dict[int, Tally] = field(default_factory=dict)
    # Rows of every kind, repeats included.
    stored: int = 0

    def joined(self, later: "Stretch", first_minute: int) -> "Stretch":
        """Minutes before `first_minute` stay only in the total."""
        minutes = self.minutes | {
            minute: self.minutes.get(minute, Tally()) + tally for minute, tally in later.minutes.items()
        }
        kept = {minute: tally for minute, tally in minutes.items() if minute >= first_minute}
        return Stretch(self.total + later.total, kept, self.stored + later.stored)


async def read_stretch(reader: JournalReader, since_ms: int, before_ms: int, first_minute: int) -> Stretch:
    """All that is before `first_minute` is put in the minute before it."""
    parameters = _period(since_ms, before_ms) | {"earliest": first_minute - 1}
    groups = list(map(_decode_group, await reader.select(_Group.__struct_fields__, _COUNTS, parameters)))
    total, minutes = Tally(), {minute: Tally() for minute in {each.minute for each in groups}}
    for group in groups:
        for tally in total, minutes[group.minute]:
            tally.counts[group.what] += group.records
            if group.what == "deny":
                tally.denials[group.code] += group.records
            elif group.what == "accepted":
                tally.took_ms[group.took_ms] += group.records
    return Stretch(total, minutes, sum(each.stored for each in groups))


async def count_stored(reader: JournalReader, since_ms: int, before_ms: int) -> int:
    """The table's own order answers this, with next to no reading."""
    query = f"SELECT count() AS stored FROM {TABLE} WHERE {_PERIOD}"  # noqa: S608
    rows = await reader.select(["stored"], query, _period(since_ms, before_ms))
    return sum(msgspec.json.decode(row, type=dict[str, int])["stored"] for row in rows)


def _period(since_ms: int, before_ms: int) -> dict[str, int]:
    return {"since": since_ms * 1_000, "before": before_ms * 1_000}
