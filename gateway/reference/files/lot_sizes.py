"""NSE's lot sizes: one column for each month of expiry."""

import re
from collections.abc import Sequence
from datetime import date
from itertools import pairwise, product
from operator import attrgetter

from gateway.reference.files import cells
from gateway.reference.files.cells import BadValue
from gateway.reference.files.csv_table import CsvTable
from gateway.reference.files.dates import MONTH_NUMBERS, Order, possible_dates
from gateway.reference.files.table import quoted
from gateway.reference.records import LotSizes, Parsed

_ORDERS: tuple[Order, ...] = ("day first", "month first")
_MONTH_SPELLINGS = (
    re.compile(r"(?P<month>[A-Z]+)[-/ ']*(?:20)?(?P<year>\d\d)"),
    re.compile(r"(?:20)?(?P<year>\d\d)[-/ ](?P<month>[A-Z]+)"),
    re.compile(r"20(?P<year>\d\d)-(?P<month>0[1-9]|1[0-2])"),
)


def read(table: CsvTable) -> Parsed:
    headings = [name for name in table.header if any(map(str.isdigit, name))]
    if not headings:
        raise table.refusal("a file of lot sizes needs a column for each month, headed like JUL-26")
    months = _months(table, headings)
    table.allow_short_rows(table.header.index(headings[0]) + 1)
    read_lot = cells.blank_as(0, cells.positive_count)
    inner_headers = []

    def build(symbol: str, *lots: str) -> LotSizes | None:
        # The shares have a header of their own, below the indices.
        if symbol == "SYMBOL":
            if any(
                lot and not _same_month(lot, *column)
                for lot, *column in zip(lots, headings, months, strict=True)
            ):
                raise BadValue("this second header's months differ from the first's")
            inner_headers.append(symbol)
            return None
        sizes = {}
        for heading, month, lot in zip(headings, months, lots, strict=True):
            try:
                sizes[month] = read_lot(lot)
            except BadValue as error:
                raise BadValue(f"{heading} {quoted(lot)} {error}") from None
        return LotSizes(symbol, {month: size for month, size in sorted(sizes.items()) if size})

    rows = table.read({"symbol": cells.symbol} | dict.fromkeys(headings, str), build)
    records = list(table.distinct(rows, attrgetter("underlying")))
    return Parsed("lot_sizes", records, table.rows_read - len(inner_headers))


def _months(table: CsvTable, headings: Sequence[str]) -> list[str]:
    """Where a spreadsheet has made dates of the headings, take the only reading in which they ascend."""
    for heading in headings:
        if not _readings(heading):
            raise table.refusal(f"the heading {quoted(heading)} is not a month; write it like JUL-26")
    every_way = {
        tuple(_readings(heading).get(way, "") for heading in headings)
        for way in product(_ORDERS, (False, True))
    }
    complete = [months for months in every_way if all(months)]
    if len(complete) > 1:
        complete = [months for months in complete if all(a < b for a, b in pairwise(months))]
    if len(complete) != 1 or len(set(complete[0])) != len(headings):
        raise table.refusal(f"the months from {quoted(headings[0])} on are unclear; write each like JUL-26")
    return list(complete[0])


def _same_month(cell: str, heading: str, month: str) -> bool:
    return cell == heading or month in _readings(cell).values()


def _readings(heading: str) -> dict[tuple[Order, bool], str]:
    """The month that a heading means, by the order of its date and by whether its day is really the year."""
    for spelling in _MONTH_SPELLINGS:
        found = spelling.fullmatch(heading.upper())
        if found and (found["month"].isdigit() or found["month"] in MONTH_NUMBERS):
            month = MONTH_NUMBERS.get(found["month"]) or int(found["month"])
            return dict.fromkeys(product(_ORDERS, (False, True)), f"20{found['year']}-{month:02d}")
    return {
        (order, day_is_year): f"{year}-{day.month:02d}"
        for order, day in possible_dates(heading).items()
        for day_is_year, year in ((False, day.year), (True, _year_taken_for_day(day)))
        if year >= day.year
    }


def _year_taken_for_day(day: date) -> int:
    """Excel reads MAR-27 as 27 March of this year, and JUN-31, which cannot be a day, as 1 June 2031."""
    return day.year if day.day == 1 else 2000 + day.day
