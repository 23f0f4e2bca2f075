"""The rows of a file of clients, whether it came as CSV or as a workbook."""

import codecs
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from gateway.reference.files.csv_table import CsvTable, possible_tables
from gateway.reference.files.limits import MEGABYTE
from gateway.reference.files.lines import NOT_UTF8, Lines
from gateway.reference.records import Unreadable

FILE_BYTES_MAX = 30 * MEGABYTE
ROWS_MAX = 200_000
COLUMNS_MAX = 200
NO_HEADER = "no header was found: one of the first 30 rows should name the columns, with client_id among them"


class Number(NamedTuple):
    """A workbook's number, which its format can show as something else."""

    digits: str
    format: str


class Unusable(NamedTuple):
    problem: str


Cell: TypeAlias = str | Number | Unusable
IsHeader: TypeAlias = Callable[[Sequence[str]], bool]


class Sheet(NamedTuple):
    header_row: int
    header: list[str]
    # Each has its number in the file, and as many cells as the header.
    rows: Iterator[tuple[int, Sequence[Cell]]]
    notes: list[str]


def csv_sheet(content: bytes, is_header: IsHeader) -> Sheet:
    content = content.removeprefix(codecs.BOM_UTF8)
    if not content.strip():
        raise Unreadable("the file is empty")
    if b"\0" in content:
        raise Unreadable(NOT_UTF8)
    lines = Lines(content)
    table = next((each for each in _tables(lines) if is_header(each.header)), None)
    if table is None:
        raise Unreadable(NO_HEADER)
    cut = f"Row {lines.unended_line} has no line ending. Check that it is not cut off."
    return Sheet(table.line, table.header, table.numbered_rows(), [cut] if lines.unended_line else [])


def _tables(lines: Lines) -> Iterator[CsvTable]:
    yield from possible_tables(lines)
    # A list of bare codes has no separator.
    for number, line in zip(range(1, 31), lines.after(0), strict=False):
        yield CsvTable(lines, ",", number, [re.sub(r'^"|"$', "", line.strip())])
