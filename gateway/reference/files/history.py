"""Daily or intraday price history, as Yahoo Finance and NSE's downloads lay it out."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from operator import attrgetter
from typing import TypeAlias

from brokers.money import Money, format_money
from gateway.reference.files import cells
from gateway.reference.files.cells import BadValue
from gateway.reference.files.csv_table import CsvTable
from gateway.reference.files.dates import Dates
from gateway.reference.files.table import quoted
from gateway.reference.records import Bar, Parsed

# In order of preference. Yahoo's three-row header has "Price" above the times.
MOMENTS = ("datetime", "date", "price")
CLOSES = ("adj close", "adjusted close", "close", "close price")

# Wider than a day's usual price bands allow, and no wider than a bonus of one share for three.
_SPLIT_RATIO = 0.76
# With more repeats than this, the file has lost its times or holds several symbols.
_BARS_PER_BLOCK_DEAL_MIN = 10
_DATES_NOTED_MAX = 5

_TimedBar: TypeAlias = tuple[tuple[str, datetime], Bar]


def read(table: CsvTable) -> Parsed:
    close_column = table.first_of(*CLOSES)
    ticker = _ticker(table, close_column)
    moment_column = table.first_of(*MOMENTS)

    def build(symbol: str, day: datetime, clock: timedelta, close: Money, volume: int | None) -> _TimedBar:
        return (symbol, day + clock), Bar(symbol, day.date().isoformat(), close, volume)

    symbol_column = table.first_of("symbol", "ticker")
    volume_column = table.first_of("total traded quantity", "volume")
    columns = {
        symbol_column: _symbol if table.has(symbol_column) else lambda _: ticker,
        moment_column: table.dates(moment_column).moment,
        "time": _since_midnight if table.has("time") and moment_column == "date" else lambda _: timedelta(),
        close_column: cells.positive_price,
        volume_column: cells.count if table.has(volume_column) else lambda _: None,
    }
    bars, notes = _in_order_of_time(table, table.read(columns, build))
    return Parsed(
        "price_history", bars, table.rows_read, notes=_split_notes(bars) + _idle_notes(bars) + notes
    )


def _in_order_of_time(table: CsvTable, timed: Iterable[_TimedBar]) -> tuple[list[Bar], list[str]]:
    """NSE's downloads give a block deal a row of its own. The market's row is taken to be the busier."""
    kept: dict[tuple[str, datetime], Bar] = {}
    doubled: list[str] = []
    for key, bar in timed:
        earlier = kept.setdefault(key, bar)
        if earlier == bar:
            continue
        if earlier.volume == bar.volume or len(doubled) > len(kept) // _BARS_PER_BLOCK_DEAL_MIN:
            raise table.refusal(
                f"{bar.date} has two different bars; give each its time or symbol, or keep one"
            )
        doubled.append(bar.date)
        kept[key] = max(earlier, bar, key=attrgetter("volume"))
    notes = (
        [f"Kept the busier of two rows, as for a block deal, on {_first_few(doubled)}."] if doubled else []
    )
    return [kept[key] for key in sorted(kept)], notes


def _ticker(table: CsvTable, close_column: str) -> str:
    cell = table.take_header_row("ticker", column=close_column)
    try:
        ticker = _symbol(cell) if cell else ""
    except BadValue as error:
        raise table.refusal(f"the ticker {quoted(cell)} {error}") from None
    table.take_header_row("date", "datetime", column=close_column)
    return ticker


def _symbol(cell: str) -> str:
    return cells.broker_symbol(cell).removesuffix(".NS")


def _since_midnight(cell: str) -> timedelta:
    try:
        return Dates().moment(f"2000-01-01 {cell}") - Dates().moment("2000-01-01")
    except BadValue:
        raise BadValue("is not a time of day; write it like 09:15") from None


def _split_notes(bars: Sequence[Bar]) -> list[str]:
    jumps = [
        f"{after.symbol} {format_money(before.close)} to {format_money(after.close)} on {after.date}".strip()
        for before, after in pairwise(bars)
        if before.symbol == after.symbol
        and before.date != after.date
        and not _SPLIT_RATIO < after.close / before.close < 1 / _SPLIT_RATIO
    ]
    return [f"Likely an unadjusted split or bonus: {_first_few(jumps)}."] if jumps else []


def _idle_notes(bars: Sequence[Bar]) -> list[str]:
    dates = [bar.date for bar in bars if bar.volume == 0]
    return [f"Bars with zero volume: {len(dates)}, on {_first_few(sorted(set(dates)))}."] if dates else []


def _first_few(items: Sequence[str]) -> str:
    more = len(items) - _DATES_NOTED_MAX
    return ", ".join(items[:_DATES_NOTED_MAX]) + (f" and {more} more" if more > 0 else "")
