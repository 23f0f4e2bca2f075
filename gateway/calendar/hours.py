"""The hours of a full trading day, counted from midnight. Where a fact is unsure, the shorter hours stand.

Entry that closes at a random moment ends here at the earliest one.
"""

from datetime import date, timedelta
from typing import NamedTuple

from gateway.calendar.model import Phase, PhaseName, Traits
from gateway.calendar.times import at
from gateway.market.instruments import Segment

FIRST_YEAR = 2026
EVENING_STARTS_MS = at("17:00")


def span(name: PhaseName, start: str, end: str) -> Phase:
    return Phase(name, at(start), at(end))


class _Regime(NamedTuple):
    since: date
    fo_stocks: tuple[Phase, ...]
    derivatives: Phase
    expiring_index: Phase
    post_close: Phase


_CASH = span("continuous", "09:15", "15:30")

# Newest first. Each is from several secondary accounts of the circulars named.
_REGIMES = (
    # SEBI's circular of 15 Oct 2026; NSE/CMTR/77355, NSE/FAOP/77356. BSE's own notice was not found.
    _Regime(
        since=date(2026, 12, 7),
        fo_stocks=(_CASH, span("closing_auction", "15:31", "15:38")),
        derivatives=span("continuous", "09:15", "15:45"),
        expiring_index=_CASH,
        post_close=span("post_close", "15:50", "16:00"),
    ),
    # SEBI's circular of 16 Jan 2026; NSE/CMTR/74466, NSE/FAOP/74467.
    # Auction entry ran to 15:30 at most. That it could close from 15:28 is unverified.
    _Regime(
        since=date(2026, 8, 3),
        fo_stocks=(span("continuous", "09:15", "15:15"), span("closing_auction", "15:20", "15:28")),
        derivatives=span("continuous", "09:15", "15:40"),
        expiring_index=span("continuous", "09:15", "15:40"),
        post_close=span("post_close", "15:50", "16:00"),
    ),
    _Regime(
        since=date.min,
        fo_stocks=(_CASH,),
        derivatives=_CASH,
        expiring_index=_CASH,
        post_close=span("post_close", "15:40", "16:00"),
    ),
)

# Newest first, from several accounts of NSE/CMTR/74969, NSE/FAOP/71092 and NSE/FAOP/74970.
_PRE_OPENS = (
    (date(2026, 9, 7), span("pre_open", "09:00", "09:08")),
    # Entry ended by 09:08. That it could close from 09:07 is unverified.
    (date.min, span("pre_open", "09:00", "09:07")),
)

# From brokers' pages only. The stop at 12:30 on a contract's last day is unverified.
_CROSS_PAIRS = frozenset({"EURUSD", "GBPUSD", "USDJPY"})
_CURRENCY = span("continuous", "09:00", "17:00")
_CROSS_CURRENCY = span("continuous", "09:00", "19:30")
_EXPIRING_CURRENCY = span("continuous", "09:00", "12:30")

# Non-farm hours are from several accounts of NSE/COM/72699, and farm hours from one broker's notice.
# Which commodity is which is unverified, so a name that starts with none of these closes at 17:00.
_NON_FARM = (
    *("GOLD", "SILVER", "CRUDEOIL", "BRCRUDE", "WTICRUDE", "NATURALGAS", "NATGAS", "ELEC"),
    *("ALUMINI", "COPPER", "LEAD", "NICKEL", "STEELREBAR", "ZINC", "MCXBULLDEX", "MCXMETLDEX"),
)
_LINKED_FARM = ("COTTON", "KAPAS", "CPO")
_NON_FARM_SUMMER = span("continuous", "09:00", "23:30")
_NON_FARM_WINTER = span("continuous", "09:00", "23:55")
_LINKED_FARM_HOURS = span("continuous", "09:00", "21:00")
_FARM_HOURS = span("continuous", "09:00", "17:00")

# In each segment, an instrument that opens first and closes last.
WIDEST: dict[Segment, Traits] = {
    "equity": Traits("equity", "equity", has_derivatives=True),
    "derivatives": Traits("derivatives", "future"),
    "currency": Traits("currency", "future", "EURUSD"),
    "commodity": Traits("commodity", "future", "GOLD"),
}


def full_day(traits: Traits, day: date, *, near_expiry_week: bool = False) -> list[Phase]:
    """`near_expiry_week` is whether the nearest future is in its last five trading days."""
    if traits.segment == "commodity":
        return [_commodity(traits.underlying, day)]
    if traits.segment == "currency":
        if traits.expiry == day:
            return [_EXPIRING_CURRENCY]
        return [_CROSS_CURRENCY if traits.underlying in _CROSS_PAIRS else _CURRENCY]
    regime = next(each for each in _REGIMES if each.since <= day)
    pre_open = next(phase for since, phase in _PRE_OPENS if since <= day)
    if traits.segment == "equity":
        return [pre_open, *(regime.fo_stocks if traits.has_derivatives else (_CASH,)), regime.post_close]
    session = regime.expiring_index if traits.on_index and traits.expiry == day else regime.derivatives
    is_near = traits.expiry_rank == 0 or (traits.expiry_rank == 1 and near_expiry_week)
    return [pre_open, session] if traits.kind == "future" and is_near else [session]


def usual_expiry_before(expiry: date) -> date | None:
    """The previous month's expiry before any move for a holiday: NSE's last Tuesday, or BSE's last Thursday."""
    # A holiday moves an expiry back, so Monday is still NSE's and Wednesday still BSE's.
    weekday = {0: 1, 1: 1, 2: 3, 3: 3}.get(expiry.weekday())
    if weekday is None:
        return None
    month_end = expiry - timedelta(days=expiry.day)
    return month_end - timedelta(days=(month_end.weekday() - weekday) % 7)


def _commodity(underlying: str, day: date) -> Phase:
    if underlying.startswith(_NON_FARM):
        return _NON_FARM_SUMMER if _is_us_summer(day) else _NON_FARM_WINTER
    return _LINKED_FARM_HOURS if underlying.startswith(_LINKED_FARM) else _FARM_HOURS


def _is_us_summer(day: date) -> bool:
    """US daylight saving runs from March's second Sunday to November's first."""
    return _sunday_from(date(day.year, 3, 8)) <= day < _sunday_from(date(day.year, 11, 1))


def _sunday_from(day: date) -> date:
    return day + timedelta(days=6 - day.weekday())
