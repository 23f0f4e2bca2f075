"""Times as people type them into a filter."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from brokers.zone import IST
from gateway.clock import Clock
from gateway.reference.files.cells import BadValue
from gateway.reference.files.dates import Dates

# In a URL, an offset's unescaped plus sign arrives as a space.
_LOST_PLUS = re.compile(r"(:\d\d(?:\.\d+)?) (\d\d(?::?\d\d)?)$")
_CLOCK = re.compile(r"(?:T\d\d|[T ]\d\d?:)\d\d(?P<seconds>:?\d\d(?P<fraction>[.,]\d+)?)?")
_NAMED_DAY = re.compile(r"TODAY|YESTERDAY")
_YEARS = range(2000, 2200)
_LENGTH_MAX = 64
_EXPECTED = (
    "should be a date or time such as 2027-01-04, 4 Jan 2027 9:15 or 2027-01-04T09:15:00, "
    "in IST unless it has an offset"
)


def start_of(text: str) -> datetime:
    return _parse(text)[0]


def end_of(text: str) -> datetime:
    """The first instant after it. A date covers its whole day, 15:30 its minute and 15:30:00 its second."""
    moment, span = _parse(text)
    return moment + span


def _parse(text: str) -> tuple[datetime, timedelta]:
    if len(text) > _LENGTH_MAX:
        raise ValueError(_EXPECTED)
    text = _LOST_PLUS.sub(r"\1+\2", _NAMED_DAY.sub(_named_day, text.strip().upper()))
    moment, span = _iso(text) or _as_spelt(text)
    if moment.year not in _YEARS:
        raise ValueError(_EXPECTED)
    return moment if moment.tzinfo else moment.replace(tzinfo=IST), span


def _named_day(name: re.Match[str]) -> str:
    return str(Clock().now().astimezone(IST).date() - timedelta(days=name[0] == "YESTERDAY"))


def _iso(text: str) -> tuple[datetime, timedelta] | None:
    with suppress(ValueError):
        return datetime.combine(date.fromisoformat(text), time()), timedelta(days=1)
    with suppress(ValueError):
        return datetime.fromisoformat(text), _span(text) or timedelta(hours=1)
    return None


def _as_spelt(text: str) -> tuple[datetime, timedelta]:
    try:
        moment = Dates().moment(text)
    except BadValue as error:
        raise ValueError(str(error) if "could be" in str(error) else _EXPECTED) from None
    except (ValueError, OverflowError):
        raise ValueError(_EXPECTED) from None
    clock = _CLOCK.search(text)
    if clock and clock["fraction"]:
        moment += timedelta(seconds=float(f"0.{clock['fraction'][1:]}"))
    return moment, _span(text) or timedelta(days=1)


def _span(text: str) -> timedelta | None:
    if not (clock := _CLOCK.search(text)):
        return None
    if clock["fraction"]:
        return timedelta(microseconds=10 ** max(0, 7 - len(clock["fraction"])))
    return timedelta(seconds=1 if clock["seconds"] else 60)
