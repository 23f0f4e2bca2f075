"""NSE's lists that have one plain row for each symbol."""

import re
from operator import attrgetter

from gateway.reference.files import cells
from gateway.reference.files.cells import BadValue
from gateway.reference.files.csv_table import CsvTable
from gateway.reference.records import FreezeLimit, Parsed, PriceBand, Sector, Security

_STAGE = re.compile(r"(?:STAGE\W*)?(\w+)")
_GSM = re.compile(r"GSM\W*(?:STAGE)?\W*(\w*)")
_ROMAN_STAGES = ("0", "I", "II", "III", "IV", "V", "VI")
_STAGES = {spelt: stage for stage, roman in enumerate(_ROMAN_STAGES) for spelt in (roman, str(stage))}
_SYMBOL_AND_SERIES = attrgetter("symbol", "series")


def read_freeze_limits(table: CsvTable) -> Parsed:
    rows = table.read({"symbol": cells.symbol, "vol_frz_qty": cells.positive_count}, FreezeLimit)
    return Parsed("freeze_limits", list(table.distinct(rows, attrgetter("underlying"))), table.rows_read)


def read_price_bands(table: CsvTable) -> Parsed:
    columns = {"symbol": cells.symbol, "series": cells.series, "band": _band, "remarks": _gsm_stage}
    rows = table.read(columns, PriceBand)
    return Parsed("price_bands", list(table.distinct(rows, _SYMBOL_AND_SERIES)), table.rows_read)


def read_securities(table: CsvTable) -> Parsed:
    columns = {
        "symbol": cells.symbol,
        "series": cells.series,
        "isin number": cells.isin,
        "market lot": cells.positive_count,
    }
    rows = table.read(columns, Security)
    return Parsed("security_list", list(table.distinct(rows, _SYMBOL_AND_SERIES)), table.rows_read)


def read_sectors(table: CsvTable) -> Parsed:
    spellings: dict[str, str] = {}

    def sector(cell: str) -> str:
        # Two spellings of one sector would split its concentration.
        name = cells.text(cell)
        return spellings.setdefault(name.casefold(), name)

    rows = table.read({"symbol": cells.symbol, table.first_of("sector", "industry"): sector}, Sector)
    return Parsed("sectors", list(table.distinct(rows, attrgetter("symbol"))), table.rows_read)


def surveillance_stage(cell: str) -> int:
    found = _STAGE.fullmatch(cell.upper().removesuffix(".0"))
    if found is None or found[1] not in _STAGES:
        raise BadValue("does not give a stage from 0 to 6, or I to VI")
    return _STAGES[found[1]]


def _band(cell: str) -> int | None:
    if cell.upper().split() == ["NO", "BAND"]:
        return None
    percent = cells.positive_count(cell.removesuffix("%").rstrip())
    if percent > 100:
        raise BadValue("must be a percentage, or No Band")
    return percent


def _gsm_stage(remarks: str) -> int | None:
    found = _GSM.search(remarks.upper())
    return surveillance_stage(found[1]) if found else None
