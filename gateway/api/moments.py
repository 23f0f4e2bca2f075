"""Times as people type them into a filter."""

import re
from datetime import date, datetime, time, timedelta

from brokers.zone import IST

# In a URL, an offset's unescaped plus sign arrives as a space.
_LOST_PLUS = re.compile(r"(:\d\d(?:\.\d+)?) (\d\d(?::?\d\d)?)$")
_YEARS = range(2000, 2200)
_EXPECTED = (
    "should be a date or time such as 2027-01-04 or 2027-01-04T09:15:00, in IST unless it has an offset"
)


def start_of(text: str) -> datetime:
    return _parse(text)[0]


def end_of(text: str) -> datetime:
    """The first instant after it. A date covers its whole day."""
    moment, span = _parse(text)
    return moment + span


def _parse(text: str) -> tuple[datetime, timedelta]:
    text = _LOST_PLUS.sub(r"\1+\2", text.strip().upper())
    try:
        if len(text) <= len("2027-01-04"):
            moment, span = datetime.combine(date.fromisoformat(text), time()), timedelta(days=1)
        else:
            moment, span = datetime.fromisoformat(text), timedelta(microseconds=1)
    except ValueError:
        raise ValueError(_EXPECTED) from None
    if moment.year not in _YEARS:
        raise ValueError(_EXPECTED)
    return moment if moment.tzinfo else moment.replace(tzinfo=IST), span
