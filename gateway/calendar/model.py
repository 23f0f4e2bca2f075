"""What the calendar is asked, and what it answers."""

import datetime
from typing import Literal, NamedTuple, TypeAlias

from msgspec import Struct

from gateway.calendar.times import at
from gateway.market.instruments import Segment

PhaseName: TypeAlias = Literal["closed", "pre_open", "continuous", "closing_auction", "post_close"]

# After the brokers' logins expire at 06:00, and long before any market opens.
DAY_STARTS = "06:15"


class Traits(NamedTuple):
    """All that an instrument's hours depend on."""

    segment: Segment
    kind: str
    underlying: str = ""
    # A share that has futures and options.
    has_derivatives: bool = False
    on_index: bool = False
    expiry: datetime.date | None = None
    # 0 for the underlying's nearest futures expiry, and 1 for the next.
    expiry_rank: int = 0


class Phase(NamedTuple):
    """A span in which orders can be entered. It includes its start and not its end."""

    name: PhaseName
    start_ms: int
    end_ms: int


class Moment(Struct, frozen=True, gc=False):
    covered: bool
    date: str
    phase: PhaseName
    now_ms: int
    # When continuous trading next starts, or None if an uncovered date or the expiry comes first.
    next_open_ms: int | None
    # 0 on a date with no session, so that it has always passed.
    intraday_cutoff_ms: int
    takes_after_market: bool


class TradingDay(Struct, frozen=True, gc=False):
    date: str
    starts_ms: int
    ends_ms: int


class Override(Struct, frozen=True):
    """Staff's word on one date: closed if it has no times, and otherwise one continuous session."""

    date: str
    segment: Segment
    opens: str | None
    closes: str | None
    reason: str

    def __post_init__(self) -> None:
        if datetime.date.fromisoformat(self.date).isoformat() != self.date:
            raise ValueError(f"{self.date!r} is not a date such as 2027-01-26")
        if self.opens is None and self.closes is None:
            return
        if self.opens is None or self.closes is None:
            raise ValueError("give both `opens` and `closes`, or neither to close the day")
        if not at(DAY_STARTS) <= at(self.opens) < at(self.closes):
            raise ValueError(f"a session must open at {DAY_STARTS} or later, and before it closes")
