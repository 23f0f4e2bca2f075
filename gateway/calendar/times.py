"""Indian dates and times of day, as epoch milliseconds."""

import re
from datetime import date, timedelta

MINUTE_MS = 60_000
DAY_MS = 24 * 60 * MINUTE_MS
IST_OFFSET_MS = 330 * MINUTE_MS
ONE_DAY = timedelta(days=1)

_EPOCH = date(1970, 1, 1)
_TIME = re.compile(r"([01][0-9]|2[0-3]):([0-5][0-9])")


def at(text: str) -> int:
    """Milliseconds from midnight to "HH:MM"."""
    if not (match := _TIME.fullmatch(text)):
        raise ValueError(f"{text!r} is not a time of day such as 09:15")
    return (int(match[1]) * 60 + int(match[2])) * MINUTE_MS


def date_of(epoch_ms: int) -> date:
    return _EPOCH + timedelta(days=(epoch_ms + IST_OFFSET_MS) // DAY_MS)


def midnight_ms(day: date) -> int:
    return (day - _EPOCH).days * DAY_MS - IST_OFFSET_MS


def is_weekday(day: date) -> bool:
    return day.weekday() < 5
