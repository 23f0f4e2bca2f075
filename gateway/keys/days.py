"""When logins and keys end, and when a week begins. All are on the real clock, in IST."""

from datetime import timedelta
from typing import get_args

from gateway.calendar.calendar import Calendar
from gateway.calendar.model import DAY_STARTS
from gateway.calendar.times import DAY_MS, at, date_of, midnight_ms
from gateway.keys.settings import Weekday

_ENDS_AT_MS = at("06:00")
_LEAD_MS = at(DAY_STARTS) - _ENDS_AT_MS


def last_logout_ms(calendar: Calendar, now_ms: int) -> int:
    """Every login from before this has ended, even if staff added the trading day after it was made."""
    return calendar.trading_day(now_ms + _LEAD_MS).starts_ms - _LEAD_MS


def next_logout_ms(calendar: Calendar, now_ms: int) -> int:
    ahead_ms = now_ms
    while (logout_ms := last_logout_ms(calendar, ahead_ms)) <= now_ms:
        ahead_ms += DAY_MS
    return logout_ms


def key_expiry_ms(now_ms: int, days: int) -> int:
    """Early in the morning, so that no key ends in a session with its positions open."""
    return midnight_ms(date_of(now_ms) + timedelta(days)) + _ENDS_AT_MS


def next_week_ms(now_ms: int, first_day: Weekday) -> int:
    today = date_of(now_ms)
    days_gone = (today.weekday() - get_args(Weekday).index(first_day)) % 7
    return midnight_ms(today + timedelta(7 - days_gone))
