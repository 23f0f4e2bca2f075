"""Which phase a market is in, and which trading day it is. Times are epoch milliseconds."""

import datetime
from bisect import bisect_right
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from gateway.calendar.broker_hours import BrokerHours
from gateway.calendar.hours import WIDEST
from gateway.calendar.model import DAY_STARTS, Moment, Override, Phase, PhaseName, TradingDay, Traits
from gateway.calendar.sessions import Sessions, continuous
from gateway.calendar.times import DAY_MS, IST_OFFSET_MS, ONE_DAY, at, date_of, midnight_ms
from gateway.market.instruments import Segment
from gateway.reference.records import Holiday

__all__ = ["BrokerHours", "Calendar", "Moment", "Override", "Phase", "PhaseName", "TradingDay", "Traits"]

PLANS_MAX = 8_192
_DAY_STARTS_MS = at(DAY_STARTS)


class _Plan(NamedTuple):
    """One instrument's date, cut into stretches in which nothing changes."""

    covered: bool
    date: str
    cutoff_ms: int
    starts_ms: list[int]
    # The phase, the next open, and whether after-market orders are taken.
    stretches: list[tuple[PhaseName, int | None, bool]]


class Calendar:
    """It never changes, so new holidays or overrides need a new one. Of two overrides, the later wins."""

    def __init__(
        self, holidays: Iterable[Holiday], overrides: Iterable[Override], broker: BrokerHours
    ) -> None:
        holidays = tuple(holidays)
        self._sessions = Sessions(holidays, overrides)
        self._usual = Sessions(holidays, ())
        self._broker = broker
        self._plan = lru_cache(PLANS_MAX)(self._make_plan)
        self._trading_day = lru_cache(16)(self._find_trading_day)

    def moment(self, traits: Traits, now_ms: int) -> Moment:
        covered, date, cutoff_ms, starts_ms, stretches = self._plan(
            traits, (now_ms + IST_OFFSET_MS) // DAY_MS
        )
        phase, next_open_ms, takes_after_market = stretches[bisect_right(starts_ms, now_ms) - 1]
        return Moment(covered, date, phase, now_ms, next_open_ms, cutoff_ms, takes_after_market)

    def trading_day(self, now_ms: int) -> TradingDay:
        """The latest day to have started. An uncovered weekday counts, as a market may well be open on it."""
        return self._trading_day((now_ms + IST_OFFSET_MS - _DAY_STARTS_MS) // DAY_MS)

    def next_trading_date(self, segment: Segment, now_ms: int) -> str | None:
        """Today until its continuous session opens. None if an uncovered date comes first."""
        opens_ms = self.moment(WIDEST[segment], now_ms).next_open_ms
        return None if opens_ms is None else date_of(opens_ms).isoformat()

    def previous_trading_date(self, segment: Segment, date: str) -> str:
        """An uncovered weekday counts."""
        day = datetime.date.fromisoformat(date) - ONE_DAY
        while not self._sessions.extent(segment, day):
            day -= ONE_DAY
        return day.isoformat()

    def schedule(self, traits: Traits, date: str | datetime.date) -> list[Phase] | None:
        """Empty on a closed day, and None on one that is not covered."""
        day = datetime.date.fromisoformat(date) if isinstance(date, str) else date
        if not self._sessions.covers(traits.segment, day):
            return None
        midnight = midnight_ms(day)
        phases = self._sessions.phases(traits, day)
        return [Phase(name, midnight + start_ms, midnight + end_ms) for name, start_ms, end_ms in phases]

    def covered_until(self, segment: Segment, date: str) -> str | None:
        day = datetime.date.fromisoformat(date)
        if not self._sessions.covers(segment, day):
            return None
        while day < datetime.date.max and self._sessions.covers(segment, day + ONE_DAY):
            day += ONE_DAY
        return day.isoformat()

    def _make_plan(self, traits: Traits, day_number: int) -> _Plan:
        day = date_of(day_number * DAY_MS)
        midnight = midnight_ms(day)
        if not self._sessions.covers(traits.segment, day):
            return _Plan(False, day.isoformat(), 0, [midnight], [("closed", None, False)])
        phases = self._sessions.phases(traits, day)
        session = continuous(phases)
        extent = self._sessions.extent(traits.segment, day)
        window = self._broker.after_market_ms()
        later_open_ms = self._first_open_after(traits, day)
        edges = sorted({0, *window, *(extent or ()), *(edge for phase in phases for edge in phase[1:])})
        stretches: list[tuple[PhaseName, int | None, bool]] = []
        for edge in edges:
            name = next((each.name for each in phases if each.start_ms <= edge < each.end_ms), None)
            opens_ms = midnight + session.start_ms if session and edge < session.start_ms else later_open_ms
            is_after_market = extent is None or (_within(window, edge) and not _within(extent, edge))
            stretches.append((name or "closed", opens_ms, is_after_market and opens_ms is not None))
        cutoff_ms = midnight + self._broker.cutoff_ms(traits, session) if session else 0
        return _Plan(True, day.isoformat(), cutoff_ms, [midnight + edge for edge in edges], stretches)

    def _first_open_after(self, traits: Traits, day: datetime.date) -> int | None:
        day += ONE_DAY
        while self._sessions.covers(traits.segment, day) and day <= (traits.expiry or day):
            if session := continuous(self._sessions.phases(traits, day)):
                return midnight_ms(day) + session.start_ms
            day += ONE_DAY
        return None

    def _find_trading_day(self, day_number: int) -> TradingDay:
        day = date_of(day_number * DAY_MS)
        while not (ends := [extent[1] for each in WIDEST if (extent := self._extent_as_begun(each, day))]):
            day -= ONE_DAY
        return TradingDay(day.isoformat(), midnight_ms(day) + _DAY_STARTS_MS, midnight_ms(day) + max(ends))

    def _extent_as_begun(self, segment: Segment, day: datetime.date) -> tuple[int, int] | None:
        """Staff may close a day that has already traded, and the books must not then go back a day."""
        return self._sessions.extent(segment, day) or self._usual.extent(segment, day)


def _within(span: tuple[int, int], time_ms: int) -> bool:
    """A span that ends before it starts runs through midnight."""
    start_ms, end_ms = span
    return start_ms <= time_ms < end_ms if start_ms < end_ms else not end_ms <= time_ms < start_ms
