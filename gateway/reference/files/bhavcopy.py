"""The exchanges' end-of-day prices, in the UDiFF form that NSE and BSE share."""

from operator import attrgetter

from brokers.money import Money
from gateway.reference.files import cells
from gateway.reference.files.cells import BadValue
from gateway.reference.files.csv_table import CsvTable
from gateway.reference.files.table import Columns
from gateway.reference.files.uniform import Uniform
from gateway.reference.records import Close, Parsed

COLUMNS = (
    *("TradDt", "Src", "Sgmt", "TckrSymb", "SctySrs", "FinInstrmNm"),
    *("ClsPric", "PrvsClsgPric", "UndrlygPric", "OpnIntrst"),
)

_SOURCES = {("NSE", "CM"): "NSE", ("NSE", "FO"): "NFO", ("BSE", "CM"): "BSE", ("BSE", "FO"): "BFO"}


def read(table: CsvTable) -> Parsed:
    date = Uniform(table.dates("TradDt", "BizDt", "XpryDt").day)
    exchange = Uniform(cells.one_of({"NSE": "NSE", "BSE": "BSE"}))
    segment = Uniform(cells.one_of({"CM": "CM", "FO": "FO"}))
    columns: Columns = {
        "TradDt": date,
        "Src": exchange,
        "Sgmt": segment,
        "TckrSymb": cells.broker_symbol,
        "SctySrs": cells.blank_as("", cells.series),
        "FinInstrmNm": str.upper,
        "ClsPric": cells.price,
        "PrvsClsgPric": cells.blank_as(0, cells.price),
        "UndrlygPric": cells.blank_as(0, cells.price),
        "OpnIntrst": cells.blank_as(None, cells.count),
    }
    rows = table.read(columns, lambda _date, _exchange, *values: _close(*values))
    records = list(table.distinct(rows, attrgetter("symbol", "series")))
    source = _SOURCES.get((exchange.value, segment.value), "")
    return Parsed("bhavcopy", records, table.rows_read, source, date.value)


def _close(
    segment: str,
    ticker: str,
    series: str,
    name: str,
    close: Money,
    previous_close: Money,
    underlying_price: Money,
    open_interest: int | None,
) -> Close:
    if segment == "CM":
        if not series:
            raise BadValue("SctySrs is blank")
        return Close(ticker, series, close, previous_close, "", 0, 0)
    if not name or open_interest is None:
        raise BadValue("a derivative needs both FinInstrmNm and OpnIntrst")
    return Close(name, "", close, previous_close, ticker, underlying_price, open_interest)
