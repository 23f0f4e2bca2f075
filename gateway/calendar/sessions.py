"""Joins hours, holidays and overrides into each date's phases, counted from midnight."""

from collections.abc import Iterable
from datetime import date, timedelta

from gateway.calendar import hours
from gateway.calendar.holidays import HOLIDAYS, WORKING_WEEKENDS
from gateway.calendar.model import Override, Phase, Traits
from gateway.calendar.times import DAY_MS, ONE_DAY, is_weekday
from gateway.market.instruments import Segment
from gateway.reference.records import Holiday

NEXT_MONTH_PRE_OPEN_DAYS = 5


class Sessions:
    def __init__(self, holidays: Iterable[Holiday], overrides: Iterable[Override]) -> None:
        self._years: set[tuple[Segment, int]] = set()
        self._closed_mornings: set[tuple[Segment, date]] = set()
        self._closed_evenings: set[tuple[Segment, date]] = set()
        for holiday in (*HOLIDAYS, *holidays):
            self._add(holiday)
        self._overrides = {
            (each.segment, date.fromisoformat(each.date)): (
                [hours.span("continuous", each.opens, each.closes)] if each.opens and each.closes else []
            )
            for each in overrides
        }

    def covers(self, segment: Segment, day: date) -> bool:
        return (segment, day.year) in self._years or (segment, day) in self._overrides

    def phases(self, traits: Traits, day: date) -> list[Phase]:
        """On a date that is not covered, this is a guess: a full day unless it is a weekend."""
        key = traits.segment, day
        if traits.expiry and traits.expiry < day:
            return []
        if key in self._overrides:
            return self._overrides[key]
        if not is_weekday(day) and key not in WORKING_WEEKENDS:
            return []
        opens_ms = hours.EVENING_STARTS_MS if key in self._closed_mornings else 0
        closes_ms = hours.EVENING_STARTS_MS if key in self._closed_evenings else DAY_MS
        clipped = (
            Phase(name, max(start_ms, opens_ms), min(end_ms, closes_ms))
            for name, start_ms, end_ms in hours.full_day(
                traits, day, near_expiry_week=self._is_near_expiry_week(traits, day)
            )
        )
        return [phase for phase in clipped if phase.start_ms < phase.end_ms]

    def extent(self, segment: Segment, day: date) -> tuple[int, int] | None:
        """From the segment's first order entry to its last."""
        phases = self.phases(hours.WIDEST[segment], day)
        return (phases[0].start_ms, phases[-1].end_ms) if phases else None

    def _add(self, holiday: Holiday) -> None:
        day = date.fromisoformat(holiday.date)
        if day.year >= hours.FIRST_YEAR:
            self._years.add((holiday.segment, day.year))
        is_whole_day = holiday.segment != "commodity"
        if is_whole_day or holiday.morning_closed:
            self._closed_mornings.add((holiday.segment, day))
        if is_whole_day or holiday.evening_closed:
            self._closed_evenings.add((holiday.segment, day))

    def _is_near_expiry_week(self, traits: Traits, day: date) -> bool:
        if traits.segment != "derivatives" or traits.expiry_rank != 1 or traits.expiry is None:
            return False
        near = hours.usual_expiry_before(traits.expiry)
        if near is None or near - day > timedelta(weeks=2):
            return False
        days_left = 0
        while day <= near:
            days_left += self.extent("derivatives", day) is not None
            day += ONE_DAY
        return 0 < days_left <= NEXT_MONTH_PRE_OPEN_DAYS


def continuous(phases: Iterable[Phase]) -> Phase | None:
    return next((phase for phase in phases if phase.name == "continuous"), None)
