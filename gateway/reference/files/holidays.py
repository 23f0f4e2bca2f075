"""Trading holidays, from NSE's JSON or from a CSV."""

import re
from collections.abc import Iterable
from functools import partial

import msgspec

from gateway.market.instruments import Segment
from gateway.reference.files import cells, limits
from gateway.reference.files.cells import BadValue
from gateway.reference.files.csv_table import CsvTable
from gateway.reference.files.json_table import JsonTable, decode_json
from gateway.reference.files.table import Table
from gateway.reference.records import Holiday, Parsed, Unreadable

_NSE_SEGMENTS: dict[str, Segment] = {
    "CM": "equity",
    "FO": "derivatives",
    "CD": "currency",
    "COM": "commodity",
}
_segment = cells.one_of({name.upper(): name for name in _NSE_SEGMENTS.values()} | _NSE_SEGMENTS)
_description = cells.blank_as("", cells.text)
_is_closed = cells.one_of({"": True, "CLOSED": True, "OPEN": False})
_closed_sessions = cells.one_of(
    {"": (True, True), "FULL": (True, True), "MORNING": (True, False), "EVENING": (False, True)}
)


def read_csv(table: CsvTable) -> Parsed:
    def build(segment: Segment, date: str, closed: tuple[bool, bool], description: str) -> Holiday:
        return _holiday(segment, date, *closed, description)

    columns = {
        "segment": _segment,
        "date": table.dates("date").day,
        "session": _closed_sessions,
        "description": _description,
    }
    return Parsed("holidays", _one_a_day(table, table.read(columns, build)), table.rows_read)


def read_json(content: bytes) -> Parsed:
    if len(content) > limits.HOLIDAY_JSON_BYTES_MAX:
        raise Unreadable(f"the holiday file is over the limit of {limits.HOLIDAY_JSON_BYTES_MAX:,} bytes")
    records: list[Holiday] = []
    rows = 0
    left_out: list[str] = []
    for code, entries in decode_json(content, dict[str, msgspec.Raw]).items():
        table = JsonTable(bytes(entries), partial(_line_of_segment, content, code))
        if code in _NSE_SEGMENTS:
            records += _read_segment(table, _NSE_SEGMENTS[code])
        else:
            left_out += table.read({"tradingDate": str}, lambda _date, code=code: code)
        rows += table.rows_read
    notes = []
    if left_out:
        notes.append(f"Left out {len(left_out)} entries for {', '.join(dict.fromkeys(left_out))}.")
    if starred := sorted({holiday.date for holiday in records if "*" in holiday.description}):
        notes.append(
            f"The file marks a special session on {', '.join(starred)}, but does not give its hours."
        )
    return Parsed("holidays", records, rows, notes=notes)


def _read_segment(table: JsonTable, segment: Segment) -> list[Holiday]:
    columns = {
        "tradingDate": table.dates("tradingDate").day,
        "morning_session": _is_closed,
        "evening_session": _is_closed,
        "description": _description,
    }
    return _one_a_day(table, table.read(columns, partial(_holiday, segment)))


def _holiday(segment: Segment, date: str, morning: bool, evening: bool, description: str) -> Holiday:
    if segment != "commodity" and not (morning and evening):
        raise BadValue(f"only commodities close for half a day, not {segment}")
    return Holiday(segment, date, morning, evening, description)


def _one_a_day(table: Table, holidays: Iterable[Holiday]) -> list[Holiday]:
    """Two festivals can share a day, so only the sessions have to agree."""
    kept: dict[tuple[Segment, str], Holiday] = {}
    for holiday in holidays:
        earlier = kept.setdefault((holiday.segment, holiday.date), holiday)
        if msgspec.structs.replace(holiday, description=earlier.description) != earlier:
            raise table.refusal(f"{holiday.date} is listed earlier with another session; keep only one")
    return list(kept.values())


def _line_of_segment(content: bytes, code: str) -> int:
    key = re.search(rb'"%b"\s*:\s*' % re.escape(code.encode()), content)
    return 1 + content.count(b"\n", 0, key.end() if key else 0)
