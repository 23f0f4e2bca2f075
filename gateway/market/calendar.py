"""Which trading day it is, and each segment's hours on it."""

from bisect import bisect_right
from collections.abc import Iterable

from msgspec import Struct

from gateway.market.instruments import Segment

# The demo's market clock stands this long after the open.
HELD_AFTER_OPEN_MS = 105 * 60 * 1000


class Hours(Struct, frozen=True):
    opens_ms: int
    closes_ms: int


class TradingDay(Struct, frozen=True):
    date: str
    # On the real clock. From then on, the books of earlier days are over.
    starts_ms: int
    hours: dict[Segment, Hours]
    # None until the day's list is known.
    banned: frozenset[str] | None


class Calendar:
    def __init__(self, days: Iterable[TradingDay], *, held: bool) -> None:
        self._days = sorted(days, key=lambda day: day.starts_ms)
        self._starts = [day.starts_ms for day in self._days]
        self._held = held

    def day_at(self, now_ms: int) -> TradingDay | None:
        """The latest day to have started. Over a weekend that is still Friday, with its market closed."""
        started = bisect_right(self._starts, now_ms)
        return self._days[started - 1] if started else None

    def market_time_ms(self, hours: Hours, now_ms: int) -> int:
        return hours.opens_ms + HELD_AFTER_OPEN_MS if self._held else now_ms

    def has_closed(self, day: TradingDay, now_ms: int) -> bool:
        """Whether every segment's session is over."""
        sessions = day.hours.values()
        return bool(sessions) and all(
            self.market_time_ms(each, now_ms) >= each.closes_ms for each in sessions
        )
