"""Dates and times, as the exchanges and spreadsheets spell them."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, datetime, time
from functools import cached_property
from typing import Literal, TypeAlias

from brokers.zone import IST
from gateway.reference.files.cells import BadValue

Order: TypeAlias = Literal["day first", "month first"]

# Spelt out because the standard library's names follow the locale.
MONTHS = (
    *("JANUARY", "FEBRUARY", "MARCH", "APRIL", "MAY", "JUNE"),
    *("JULY", "AUGUST", "SEPTEMBER", "OCTOBER", "NOVEMBER", "DECEMBER"),
)
MONTH_NUMBERS = {name[:size]: at for at, name in enumerate(MONTHS, 1) for size in (3, 4, len(name))}

_YEARS = range(1970, 2100)
_WEEKDAY = re.compile(r"^(MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*,? ")
_CLOCK = re.compile(
    r"(?:T|,? )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)? ?(?P<half>[AP]M)?"
    r" ?(?P<zone>Z|UTC|GMT|IST|[-+]\d\d(?::?\d\d)?)?$"
)
_ZONE_OFFSETS = {None: "+05:30", "IST": "+05:30", "UTC": "Z", "GMT": "Z"}
_GAP = r"[-/., ]{0,2}"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DAY = r"(?P<day>\d\d?)(?:ST|ND|RD|TH)?"
_SPELLINGS = [
    re.compile(pattern)
    for pattern in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?|[A-Z]+)[-/.](?P<day>\d\d?)",
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
        rf"{_DAY}{_GAP}(?P<month>[A-Z]+){_GAP}{_YEAR}",
        rf"(?P<month>[A-Z]+){_GAP}{_DAY}[-/., ]{{1,2}}{_YEAR}",
    )
]
_ALL_NUMBERS = re.compile(rf"(\d\d?)[-/.](\d\d?)[-/.]{_YEAR}")


class Dates:
    """Reads one file's dates. Its other dates settle whether 01/02/2024 has the day or the month first."""

    def __init__(self, all_cells: Callable[[], Iterable[str]] = tuple) -> None:
        self._all_cells = all_cells

    def day(self, cell: str) -> str:
        return self.moment(cell).date().isoformat()

    def moment(self, cell: str) -> datetime:
        """In IST, which is also assumed of a time that names no zone."""
        readings = possible_dates(cell)
        if not readings:
            raise BadValue("is not a date; write it like 2026-01-31")
        if _ALL_NUMBERS.fullmatch(_split(cell)[0]) and len(self._proven_orders) > 1:
            raise BadValue(
                "is among dates of which some have the day first and some the month; use YYYY-MM-DD"
            )
        if len(days := set(readings.values())) > 1:
            if not self._proven_orders:
                either = " or ".join(map(str, readings.values()))
                raise BadValue(f"could be {either}; write it in that form")
            days = {readings[order] for order in self._proven_orders}
        return datetime.combine(days.pop(), _time_of(_split(cell)[1])).astimezone(IST)

    @cached_property
    def _proven_orders(self) -> set[Order]:
        every_reading = map(possible_dates, set(self._all_cells()))
        return {order for readings in every_reading if len(readings) == 1 for order in readings}


def possible_dates(cell: str) -> dict[Order, date]:
    """The date under each order in which the cell is one."""
    spelt = _split(cell)[0]
    parts: dict[Order, tuple[str, str, str]] = {}
    if found := _ALL_NUMBERS.fullmatch(spelt):
        first, second, year = found.groups()
        parts = {"day first": (year, second, first), "month first": (year, first, second)}
    elif found := next(filter(None, (spelling.fullmatch(spelt) for spelling in _SPELLINGS)), None):
        certain = (found["year"], found["month"], found["day"])
        parts = {"day first": certain, "month first": certain}
    readings = {}
    for order, (year, month, day) in parts.items():
        with suppress(ValueError):
            readings[order] = date(_full_year(year), MONTH_NUMBERS.get(month) or int(month), int(day))
    return readings


def _full_year(digits: str) -> int:
    year = int(digits)
    if len(digits) == 2:
        year += 1900 if 1900 + year in _YEARS else 2000
    if year not in _YEARS:
        raise ValueError(year)
    return year


def _split(cell: str) -> tuple[str, re.Match[str] | None]:
    spelt = _WEEKDAY.sub("", " ".join(cell.upper().split()))
    clock = _CLOCK.search(spelt)
    return (spelt[: clock.start()] if clock else spelt), clock


def _time_of(clock: re.Match[str] | None) -> time:
    if clock is None:
        return time(tzinfo=IST)
    hour = int(clock["hour"])
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"] == "PM" else 0)
    offset = _ZONE_OFFSETS.get(clock["zone"], clock["zone"])
    try:
        return time.fromisoformat(f"{hour:02d}:{clock['minute']}:{clock['second'] or '00'}{offset}")
    except ValueError:
        raise BadValue("has an impossible time of day") from None
