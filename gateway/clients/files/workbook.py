"""An XLSX workbook's sheet of clients. Cells keep their formats, since `00000` shows zeros that a value lacks."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice, repeat
from typing import Any

import openpyxl  # type: ignore[import-untyped]

from gateway.clients.files.sheet import COLUMNS_MAX, NO_HEADER, Cell, IsHeader, Number, Sheet, Unusable
from gateway.reference.files.limits import HEAD_LINES_MAX, MEGABYTE
from gateway.reference.records import Unreadable

UNPACKED_BYTES_MAX = 150 * MEGABYTE
EXCEL_ROWS_MAX = 1_048_576

_FORMULA = re.compile(rb"<(?:\w+:)?f[ >/]")
_MERGED = re.compile(rb"""mergeCell ref=["']([A-Z]+\d+:[A-Z]+(\d{1,7}))""")
_HIDDEN_ROW = re.compile(rb"""row [^<>]{0,300}hidden=["'](?:1|true)""")

Row = tuple[int, list[Cell]]


def workbook_sheet(content: bytes, is_header: IsHeader) -> Sheet:
    with _reading():
        _check_archive(content)
        sheets = [each for each in _open(content, values=True).worksheets if each.sheet_state == "visible"]
        found = [(each, head) for each in sheets if (head := _header_of(each, is_header))]
        if not found:
            raise Unreadable(NO_HEADER)
        if len(found) > 1:
            titles = " and ".join(repr(each.title) for each, _ in found[:2])
            raise Unreadable(f"the sheets {titles} both list clients; keep only one")
        sheet, (header_row, header) = found[0]
        # The library's streaming reader gives no other view of merged cells or hidden rows.
        with sheet._get_source() as source:
            xml = source.read()
        for merged in _MERGED.finditer(xml):
            if int(merged[2]) > header_row:
                raise Unreadable(f"the cells {merged[1].decode()} are merged; give each row its own values")
        formulas = _open(content, values=False)[sheet.title] if _FORMULA.search(xml) else None
    notes = ["The sheet has hidden rows, which are read like the others."] if _HIDDEN_ROW.search(xml) else []
    return Sheet(header_row, header, _data_rows(sheet, formulas, header_row, header), notes)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Unreadable:
        raise
    # The library raises whatever a damaged part happens to cause.
    except Exception:  # noqa: BLE001
        raise Unreadable("the file is damaged, or is not an XLSX workbook; save it as XLSX or CSV") from None


def _check_archive(content: bytes) -> None:
    """The zip library never gives more of a part than its stated size."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = archive.infolist()
        if sum(each.file_size for each in parts) > UNPACKED_BYTES_MAX:
            raise Unreadable(f"the workbook is over the limit of {UNPACKED_BYTES_MAX:,} bytes unpacked")
        if any(each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in parts):
            raise Unreadable("the workbook uses an unusual compression method; save it again")
        # Unpacking in pieces finds a part that lies about its size before the library reads it whole.
        if archive.testzip():
            raise zipfile.BadZipFile


def _open(content: bytes, *, values: bool) -> Any:
    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=values, keep_links=False)
    for sheet in book.worksheets:
        # Some writers state a wrong size, and rows past it would be lost.
        sheet.reset_dimensions()
    return book


def _header_of(sheet: Any, is_header: IsHeader) -> tuple[int, list[str]] | None:
    above: list[tuple[int, int]] = []
    for number, values in enumerate(islice(sheet.iter_rows(values_only=True), HEAD_LINES_MAX), 1):
        names = ["" if value is None else str(value).strip() for value in values]
        while names and not names[-1]:
            names.pop()
        if is_header(names):
            for row, filled in above:
                if filled >= max(2, min(sum(map(bool, names)), 3)):
                    raise Unreadable(f"row {row}: this looks like data, but the header is below it")
            return number, names
        above.append((number, sum(map(bool, names))))
    return None


def _data_rows(sheet: Any, formulas: Any, header_row: int, header: list[str]) -> Iterator[Row]:
    width = len(header)
    with _reading():
        sources = formulas.iter_rows(values_only=True) if formulas else repeat(())
        for number, (row, source) in enumerate(zip(sheet.iter_rows(), sources, strict=False), 1):
            if number > EXCEL_ROWS_MAX or len(row) > COLUMNS_MAX:
                raise Unreadable(f"row {number}: the sheet is over {COLUMNS_MAX} columns wide, or too long")
            cells = [_cell(each, source, at) for at, each in enumerate(row)]
            if any(cells[width:]) and number > header_row:
                raise Unreadable(f"row {number}: there is a value to the right of the last named column")
            cells = cells[:width] + [""] * (width - len(cells))
            if number > header_row and any(cells) and cells != header:
                yield number, cells


def _cell(cell: Any, formulas: Sequence[object], at: int) -> Cell:
    value = cell.value
    if value is None:
        is_unsaved = at < len(formulas) and formulas[at] is not None and cell.data_type == "n"
        return (
            Unusable("is a formula with no saved value; open the workbook and save it") if is_unsaved else ""
        )
    if cell.data_type == "e":
        return Unusable("holds a spreadsheet's error")
    if isinstance(value, str | bool):
        return str(value).strip()
    if isinstance(value, int | float):
        # Excel keeps 15 digits, and what follows them is noise.
        return Number(f"{value:.15g}", cell.number_format)
    return Unusable("has been turned into a date; format the column as text and type it again")
