"""The CSV files whose form Pehra defines, for a firm to fill."""

from operator import attrgetter
from typing import Literal

from brokers.model import Exchange
from gateway.reference.files import cells
from gateway.reference.files.cells import BadValue
from gateway.reference.files.csv_table import CsvTable
from gateway.reference.files.nse_lists import surveillance_stage
from gateway.reference.files.table import Columns
from gateway.reference.files.uniform import Uniform
from gateway.reference.records import WHOLE_DELTA, ContractSize, Delta, MarketWideLimit, Parsed, Surveilled

_exchange = cells.one_of(cells.EXCHANGES)


def read_deltas(table: CsvTable) -> Parsed:
    date = Uniform(table.dates("date").day)
    columns: Columns = {"date": date, "exchange": _exchange, "symbol": cells.broker_symbol, "delta": _delta}
    rows = table.read(columns, lambda _date, *values: Delta(*values))
    records = list(table.distinct(rows, attrgetter("exchange", "symbol")))
    return Parsed("deltas", records, table.rows_read, date=date.value)


def read_market_wide_limits(table: CsvTable) -> Parsed:
    rows = table.read({"symbol": cells.symbol, "mwpl": cells.positive_count}, MarketWideLimit)
    records = list(table.distinct(rows, attrgetter("underlying")))
    # TOTAL is also a real symbol, so only the sum gives it away.
    if records and records[-1] == MarketWideLimit("TOTAL", sum(row.shares for row in records[:-1])):
        raise table.refusal("this is a row of totals; remove it")
    return Parsed("mwpl", records, table.rows_read)


def read_contract_sizes(table: CsvTable) -> Parsed:
    columns = {
        "exchange": _exchange,
        "underlying": cells.symbol,
        "units": cells.positive_count,
        "freeze": cells.blank_as(0, cells.count),
    }
    records = list(table.distinct(table.read(columns, _contract_size), attrgetter("exchange", "underlying")))
    return Parsed("contract_sizes", records, table.rows_read)


def read_surveillance(table: CsvTable) -> Parsed:
    table.allow_short_rows(1)
    columns = {
        "symbol": cells.symbol,
        "measure": cells.blank_as(None, cells.one_of({"ASM": "ASM", "ESM": "ESM"})),
        "stage": cells.blank_as(None, surveillance_stage),
    }
    listed = list(table.read(columns, _surveilled))
    if not table.rows_read:
        raise table.refusal(
            "the header has no rows below it; to say that nothing is listed, add the row NIL,,"
        )
    if listed and len(listed) != table.rows_read:
        raise table.refusal("the list ends here, and holds both NIL and symbols; remove one or the other")
    # A share can be on the short-term and the long-term ASM list at once, and the later stage binds.
    latest = {(row.symbol, row.measure): row for row in sorted(listed, key=attrgetter("stage"))}
    return Parsed("asm_list", [latest[key] for key in sorted(latest)], len(listed))


def _delta(cell: str) -> int:
    delta = cells.number(cell)
    if abs(delta) > 1:
        raise BadValue("must be from -1 to 1")
    return round(delta * WHOLE_DELTA)


def _contract_size(exchange: Exchange, underlying: str, units: int, freeze: int) -> ContractSize:
    if 0 < freeze < units:
        raise BadValue(
            f"freeze {freeze} is less than one contract of {units}; give it in units, not contracts"
        )
    return ContractSize(exchange, underlying, units, freeze)


def _surveilled(symbol: str, measure: Literal["ASM", "ESM"] | None, stage: int | None) -> Surveilled | None:
    if (symbol, measure, stage) == ("NIL", None, None):
        return None
    if measure is None or stage is None:
        raise BadValue(f"{symbol} needs both a measure and a stage")
    return Surveilled(symbol, measure, stage)
