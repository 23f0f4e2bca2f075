"""What this process has counted and timed since it started."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from itertools import product
from time import perf_counter
from typing import get_args

from brokers.errors import ErrorCode
from brokers.model import Op
from gateway.journal.records import Origin
from gateway.pipeline.answers import Answer, Status
from gateway.pipeline.laps import Stage
from gateway.pipeline.proposal import Proposal
from gateway.policy.reasons import Reason
from gateway.refusals import OVERLOADED, REFUSALS
from gateway.telemetry.buckets import ROWS, Buckets
from gateway.telemetry.ways import CALLERS_WAYS, door_of, way_of

UNPARSED = "UNPARSED"
LAG_PROBE_SECONDS = 0.2


class Tally:
    """Known series start at zero, since Prometheus sees no rise in one that first appears at one."""

    def __init__(self) -> None:
        usual = product(get_args(Op), get_args(Status), CALLERS_WAYS)
        refusal_codes = dict.fromkeys((each.code for each in REFUSALS), 0)
        self.requests: defaultdict[tuple[str, ...], int] = defaultdict(int, dict.fromkeys(usual, 0))
        self.denials = defaultdict(int, refusal_codes)
        self.refusals = defaultdict(int, refusal_codes)
        self.rejections: dict[str, int] = dict.fromkeys(get_args(ErrorCode), 0)
        self.anonymous = 0
        self.order_seconds: dict[str, Buckets] = {status: Buckets() for status in get_args(Status)}
        self.stage_seconds: dict[str, Buckets] = {stage: Buckets() for stage in get_args(Stage)}
        self.insert_seconds, self.insert_rows = Buckets(), Buckets(ROWS)
        self.lag_seconds = Buckets()

    @property
    def shed(self) -> int:
        return self.denials[OVERLOADED.code] + self.refusals[OVERLOADED.code]

    def note_answer(self, proposal: Proposal, answer: Answer) -> None:
        laps, status, stages = proposal.laps, answer.status, self.stage_seconds
        began = laps.started
        self.order_seconds[status].add(perf_counter() - began)
        for stage, ended in laps.ends:
            stages[stage].add(ended - began)
            began = ended
        self.requests[proposal.sir.op, status, way_of(proposal)] += 1
        if status == "denied":
            _count_codes(self.denials, answer.reasons)
        # An adaptor may be anyone's, so a code that is not known makes no new series.
        elif status == "rejected" and answer.reasons and (code := answer.reasons[0].code) in self.rejections:
            self.rejections[code] += 1

    def note_unparsed(self, origin: Origin, answer: Answer) -> None:
        self.requests[UNPARSED, answer.status, door_of(origin)] += 1
        _count_codes(self.denials, answer.reasons)

    def note_refusal(self, reasons: Iterable[Reason]) -> None:
        _count_codes(self.refusals, reasons)

    def note_insert(self, rows: int, seconds: float) -> None:
        self.insert_rows.add(rows)
        self.insert_seconds.add(seconds)

    async def probe_lag(self) -> None:
        while True:
            due = perf_counter() + LAG_PROBE_SECONDS
            await asyncio.sleep(LAG_PROBE_SECONDS)
            self.lag_seconds.add(max(perf_counter() - due, 0))


def _count_codes(counts: defaultdict[str, int], reasons: Iterable[Reason]) -> None:
    for code in {reason.code for reason in reasons}:
        counts[code] += 1
