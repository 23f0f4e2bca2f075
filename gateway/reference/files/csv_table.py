"""Delimited text with a header, as published or as a spreadsheet saves it."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from operator import itemgetter

from gateway.reference.files import decimal_commas, limits
from gateway.reference.files.lines import Lines
from gateway.reference.files.table import Table

SEPARATORS = ",;\t|"

_NUMBER = re.compile(r"\s*-?[\d.,]+\s*")
# Optional by their nature, so a writer that drops blank cells at the end of a row may drop these.
_OFTEN_BLANK = re.compile(r"|remarks|rmks|rsvd\d+|session|freeze|notes?|comments?")


def possible_tables(lines: Lines) -> Iterator["CsvTable"]:
    """The file as it would be with each of its first lines as the header, under each separator."""
    for number, line in enumerate(islice(lines.after(0), limits.HEAD_LINES_MAX), 1):
        for separator in SEPARATORS:
            if separator in line:
                yield CsvTable(lines, separator, number, _split(line, separator))


class CsvTable(Table):
    def __init__(self, lines: Lines, separator: str, header_line: int, header: list[str]) -> None:
        super().__init__()
        self.header = [name.strip() for name in header]
        self._keys = [column_key(name) for name in header]
        self._lines = lines
        self._separator = separator
        self._header_line = self._line = header_line
        self._rows_start_after = header_line
        self._width_min = 1 + max(
            (at for at, key in enumerate(self._keys) if not _OFTEN_BLANK.fullmatch(key)), default=0
        )

    def has(self, *names: str) -> bool:
        return all(column_key(name) in self._keys for name in names)

    def first_of(self, *names: str) -> str:
        """The first of these names that the header has, or else the last."""
        return next((name for name in names if self.has(name)), names[-1])

    @property
    def line(self) -> int:
        return self._line

    def numbered_rows(self) -> Iterator[tuple[int, list[str]]]:
        """Every cell of each row, for a reader that goes on past a bad value to report them all."""
        for cells in self._fitted_rows():
            yield self._line, [cell.strip() for cell in cells]

    def place(self) -> str:
        return f"line {self._line}"

    def allow_short_rows(self, width_min: int) -> None:
        self._width_min = width_min

    def take_header_row(self, *labels: str, column: str) -> str:
        """If the next row starts with one of the labels, it is more header: return its cell in that column."""
        for line, cells in islice(self._rows(), 1):
            if column_key(cells[0]) in labels:
                self._rows_start_after = self._line = line
                at = self._position(column)
                return cells[at].strip() if at < len(cells) else ""
        return ""

    def _cells(self, names: Sequence[str]) -> Iterator[Sequence[str]]:
        # A column that the file lacks is read from a blank cell added to each row.
        pick = itemgetter(*map(self._position, names), len(self._keys))
        for cells in self._fitted_rows():
            cells.append("")
            yield pick(cells)

    def _fitted_rows(self) -> Iterator[list[str]]:
        self._check_titles()
        width = len(self._keys)
        has_unnamed_end = not self._keys[-1]
        has_decimal_commas = self._separator != "," and decimal_commas.are_used(
            row for _, row in self._rows()
        )
        for line, cells in self._rows():
            self._line = line
            if has_decimal_commas:
                cells = decimal_commas.to_points(cells)
            if len(cells) != width or has_unnamed_end:
                cells = self._fit(cells)
            yield cells

    def _all_cells(self, names: Sequence[str]) -> Iterable[str]:
        positions = [self._position(name) for name in names]
        return (cells[at] for _, cells in self._rows() for at in positions if at < len(cells))

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        start = line = self._rows_start_after
        reader = csv.reader(self._lines.after(start), delimiter=self._separator, skipinitialspace=True)
        first_name = self.header[0]
        try:
            for cells in reader:
                began, line = line + 1, start + reader.line_num
                if began != line or line == self._lines.unended_line:
                    self._check_quotes(began, line)
                first = cells[0].strip() if cells else ""
                if first == first_name and [cell.strip() for cell in cells] == self.header:
                    continue
                if first or "".join(cells).strip():
                    yield began, cells
        except csv.Error:
            self._line = line + 1
            raise self.refusal("a quotation mark is never closed") from None

    def _check_quotes(self, first_line: int, last_line: int) -> None:
        """A stray quotation mark would swallow the rows after it, and no kind of file needs a cell of two lines."""
        if first_line != last_line or next(self._lines.after(last_line - 1)).count('"') % 2:
            self._line = first_line
            raise self.refusal("a quoted cell does not end on its line; the file may be cut off")

    def _position(self, name: str) -> int:
        key = column_key(name)
        if self._keys.count(key) > 1:
            self._line = self._header_line
            raise self.refusal(f"more than one column is named {name}; keep only one")
        return self._keys.index(key) if key in self._keys else len(self._keys)

    def _fit(self, cells: list[str]) -> list[str]:
        """Make a row as wide as the header, unless its cells may have been lost or have shifted."""
        named = max(at for at, key in enumerate(self._keys, 1) if key)
        sizes = f"the row has {len(cells)} cells and the header has {named}"
        # Where the last column can be blank, shifted cells show only as a row wider than the others.
        is_wider = self._width_min < named and len(cells) > max(len(self._keys), self._first_row_width)
        if is_wider or "".join(cells[named:]).strip():
            raise self.refusal(f"{sizes}; put quotation marks around a cell that holds {self._separator!r}")
        if len(cells) < named:
            if self._line == self._lines.unended_line:
                raise self.refusal(f"the last line is cut off: {sizes}")
            if len(cells) < self._width_min or not cells[-1].strip():
                raise self.refusal(f"{sizes}; it is cut off or lacks a cell")
        return cells[:named] + [""] * (len(self._keys) - min(len(cells), named))

    @cached_property
    def _first_row_width(self) -> int:
        return len(next(self._rows())[1])

    def _check_titles(self) -> None:
        """Lines above the header are skipped, so data that was sorted to there would be lost."""
        named = sum(map(bool, self._keys))
        for number, line in enumerate(islice(self._lines.after(0), self._header_line - 1), 1):
            filled = [cell for cell in _split(line, self._separator) if cell.strip()]
            if len(filled) >= min(named, 3) and any(map(_NUMBER.fullmatch, filled)):
                self._line = number
                raise self.refusal(
                    f"this looks like data, but the header is below it on line {self._header_line}"
                )


def _split(line: str, separator: str) -> list[str]:
    with suppress(csv.Error):
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True)) or [""]
    return [line]


def column_key(name: str) -> str:
    """A column's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.lower())
