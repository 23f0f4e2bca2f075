"""The day's decisions, from the journal, so that they are those of every gateway process."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from audit.query import Filter, JournalReader, cursor_of
from brokers.zone import IST
from gateway.clock import Clock, from_ms
from gateway.evidence.decision_rows import decision_rows
from gateway.journal.access import needing_journal
from gateway.journal.records import DECISION
from gateway.overview.tally import MINUTE_MS, Stretch, Tally, count_stored, read_stretch

LIFE_MS = 1_000
MINUTES_SHOWN = 60
LATEST_SHOWN = 12
# A record is stored a moment after the time that it gives, so the last few seconds are read afresh each time.
UNSETTLED_MS = 3_000
SETTLING_STEP_MS = 5_000

_NOTHING = Tally()


@dataclass(frozen=True)
class Flow:
    # In IST.
    since: datetime
    total: Tally
    # The start of each of the last minutes, and its counts. The last is not over.
    minutes: list[tuple[int, Tally]]
    # Newest first, as rows of the export of decisions, each with `at_ms`.
    latest: list[dict[str, Any]]


class FlowReader:
    def __init__(self, reader: JournalReader, day_starts_ms: Callable[[], int], clock: Clock) -> None:
        self._reader = reader
        self._day_starts_ms = day_starts_ms
        self._clock = clock
        self._start_afresh(0)

    async def read(self) -> Flow:
        now_ms = self._clock.now_ms()
        first_minute = now_ms // MINUTE_MS - MINUTES_SHOWN + 1
        if (since_ms := self._day_starts_ms()) != self._since_ms:
            self._start_afresh(since_ms)
        with needing_journal():
            await self._settle((now_ms - UNSETTLED_MS) // SETTLING_STEP_MS * SETTLING_STEP_MS, first_minute)
            newest = await read_stretch(self._reader, self._settled_ms, now_ms + 1, first_minute)
            day = self._settled.joined(newest, first_minute)
            if day.total.decisions != self._listed:
                await self._list_latest(day.total.decisions)
        shown = range(first_minute, first_minute + MINUTES_SHOWN)
        minutes = [(minute * MINUTE_MS, day.minutes.get(minute, _NOTHING)) for minute in shown]
        return Flow(from_ms(since_ms).astimezone(IST), day.total, minutes, self._latest)

    def _start_afresh(self, since_ms: int) -> None:
        self._since_ms = self._settled_ms = self._latest_since_ms = since_ms
        self._settled = Stretch()
        self._latest: list[dict[str, Any]] = []
        self._listed = 0

    async def _settle(self, until_ms: int, first_minute: int) -> None:
        """What is settled is read again only if records have come late, as denials do after an outage."""
        if until_ms <= self._settled_ms:
            return
        if await count_stored(self._reader, self._since_ms, self._settled_ms) != self._settled.stored:
            self._start_afresh(self._since_ms)
        more = await read_stretch(self._reader, self._settled_ms, until_ms, first_minute)
        self._settled, self._settled_ms = self._settled.joined(more, first_minute), until_ms

    async def _list_latest(self, decisions: int) -> None:
        wanted = Filter([DECISION], since=from_ms(self._latest_since_ms - 1))
        bodies, _ = await self._reader.page(wanted, LATEST_SHOWN)
        times_ms = [cursor_of(body).at_us // 1_000 for body in bodies]
        rows = zip(decision_rows(bodies, ()), times_ms, strict=True)
        self._latest, self._listed = [{**row, "at_ms": at_ms} for row, at_ms in rows], decisions
        if len(bodies) == LATEST_SHOWN:
            self._latest_since_ms = times_ms[-1]
