"""Writes an XLSX file a row at a time, so that memory stays flat. It runs in a process of its own."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from brokers.zone import IST
from gateway.evidence.columns import Columns, Form, heading
from gateway.evidence.csv_file import is_exact_in_excel

# Excel's own limits, less a row for the heading.
SHEET_ROWS_MAX = 1_048_575
CELL_UNITS_MAX = 32_767

_CUT = " [cut: the journal has the rest]"
_WIDTHS: dict[Form, int] = {"text": 22, "number": 12, "money": 18, "time": 24}
_NUMBER_FORMATS: dict[Form, str] = {
    "text": "@",
    "number": "General",
    "money": "#,##0.00##",
    "time": "yyyy-mm-dd hh:mm:ss.000",
}


class Sheet(NamedTuple):
    title: str
    columns: Columns
    # A file with a JSON object for each row.
    rows: Path


def write_workbook(out: Path, sheets: Sequence[Sheet], rows_max: int = SHEET_ROWS_MAX) -> None:
    """A table that is too long for one sheet goes on in the next."""
    from xlsxwriter import Workbook

    with Workbook(out, {"constant_memory": True, "tmpdir": out.parent, "use_zip64": True}) as book:
        styles = {form: book.add_format({"num_format": shown}) for form, shown in _NUMBER_FORMATS.items()}
        for sheet in sheets:
            page = _add_page(book, sheet.title, sheet.columns)
            with sheet.rows.open("rb") as lines:
                for number, row in enumerate(map(msgspec.json.decode, lines)):
                    pages_before, line = divmod(number, rows_max)
                    if pages_before and not line:
                        page = _add_page(book, f"{sheet.title} {pages_before + 1}", sheet.columns)
                    for column, (name, form) in enumerate(sheet.columns.items()):
                        if (value := row.get(name)) not in (None, ""):
                            _write(page, (line + 1, column), value, form, styles)


def _add_page(book: Any, title: str, columns: Columns) -> Any:
    page, bold = book.add_worksheet(title), book.add_format({"bold": True})
    for column, (name, form) in enumerate(columns.items()):
        page.set_column(column, column, max(_WIDTHS[form], len(name) + 4))
        page.write_string(0, column, heading(name, form), bold)
    page.freeze_panes(1, 0)
    return page


def _write(page: Any, cell: tuple[int, int], value: Any, form: Form, styles: dict[Form, Any]) -> None:
    if form == "time":
        local = datetime.fromisoformat(value).astimezone(IST).replace(tzinfo=None)
        page.write_datetime(*cell, local, styles[form])
    elif form != "text" and is_exact_in_excel(value):
        page.write_number(*cell, Decimal(value) if form == "money" else value, styles[form])
    else:
        page.write_string(*cell, _fitted(str(value)), styles["text"])


def _fitted(text: str) -> str:
    if len(text) * 2 <= CELL_UNITS_MAX or len(units := text.encode("utf-16-le")) <= CELL_UNITS_MAX * 2:
        return text
    return units[: (CELL_UNITS_MAX - len(_CUT)) * 2].decode("utf-16-le", errors="ignore") + _CUT
