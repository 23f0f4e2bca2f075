"""Reads a CSV or XLSX file into edits, and finds every fault that can be found without the database."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from gateway.clients.edits import ClientEdit, Fault
from gateway.clients.files.columns import DESCRIPTIVE, LIMITS, column_named, reader_of
from gateway.clients.files.sheet import COLUMNS_MAX, FILE_BYTES_MAX, ROWS_MAX, Cell, Sheet, csv_sheet
from gateway.clients.plan import FAULTS_LISTED_MAX
from gateway.reference.files.cells import BadValue
from gateway.reference.files.csv_table import column_key
from gateway.reference.files.table import quoted
from gateway.reference.records import Unreadable
from gateway.rules.snapshot import likenesses_of

# Each account's orders are checked against all the others with its PAN.
ROWS_PER_PAN_MAX = 50

_ZIP = b"PK\x03\x04"
_OLD_OR_LOCKED_WORKBOOK = b"\xd0\xcf\x11\xe0"
_PLACED = re.compile(r"(?:line|row) (\d+): (.*)", re.DOTALL)


class Read(Struct, frozen=True):
    # A list of `ClientEdit` as JSON, which passes between processes far faster than the objects would.
    edits: bytes
    # The process that reads a file is not given the key, so each `pan_hash` there is only a place in this list.
    pans: list[str]
    likenesses: str
    rows: int
    sets_limits: bool
    faults: list[Fault]
    fault_count: int
    notes: list[str]
    sha256: str


def read_path(path: Path, ignored_columns: Sequence[str]) -> Read:
    return read_clients(path.read_bytes(), ignored_columns)


def read_clients(content: bytes, ignored_columns: Sequence[str]) -> Read:
    reader, notes = _Reader(), []
    try:
        sheet = _sheet_of(content)
        notes = sheet.notes
        reader.read(sheet, {column_key(each) for each in ignored_columns if each})
    except Unreadable as error:
        placed = _PLACED.fullmatch(str(error))
        reader.add_fault(Fault(int(placed[1]), "", placed[2]) if placed else Fault(0, "", str(error)))
    edits = reader.edits
    return Read(
        msgspec.json.encode(edits),
        reader.pans,
        likenesses_of(each.id for each in edits),
        len(edits),
        any(each.limits for each in edits),
        reader.faults,
        reader.fault_count,
        notes + reader.notes(),
        hashlib.sha256(content).hexdigest(),
    )


def with_hashes(edits: bytes, hashes: Sequence[str]) -> bytes:
    """`hashes` are those of `Read.pans`."""
    return msgspec.json.encode(
        [
            replace(each, pan_hash=hashes[int(each.pan_hash)]) if each.pan_hash else each
            for each in msgspec.json.decode(edits, type=list[ClientEdit])
        ]
    )


def likenesses_in(edits: bytes) -> str:
    return likenesses_of(each.id for each in msgspec.json.decode(edits, type=list[ClientEdit]))


def _sheet_of(content: bytes) -> Sheet:
    if len(content) > FILE_BYTES_MAX:
        raise Unreadable(f"the file is over the limit of {FILE_BYTES_MAX:,} bytes")
    if content.startswith(_OLD_OR_LOCKED_WORKBOOK):
        raise Unreadable("this workbook is in the old XLS format, or has a password; save it as XLSX or CSV")
    if content.startswith(_ZIP):
        from gateway.clients.files.workbook import workbook_sheet

        return workbook_sheet(content, _is_header)
    return csv_sheet(content, _is_header)


def _is_header(names: Sequence[str]) -> bool:
    return "client_id" in map(column_named, names[:COLUMNS_MAX])


class _Reader:
    def __init__(self) -> None:
        self.edits: list[ClientEdit] = []
        self.faults: list[Fault] = []
        self.fault_count = 0
        self.pans: list[str] = []
        self._columns: dict[str, tuple[int, Callable[[Cell], Any]]] = {}
        self._skipped: list[str] = []
        self._first_with_code: dict[str, ClientEdit] = {}
        self._rows_with_pan: Counter[str] = Counter()

    def read(self, sheet: Sheet, ignored: set[str]) -> None:
        self._read_header(sheet, ignored)
        unnamed = [at for at, heading in enumerate(sheet.header) if not heading]
        for count, (row, cells) in enumerate(sheet.rows, 1):
            if count > ROWS_MAX:
                raise Unreadable(f"the file is over the limit of {ROWS_MAX:,} clients; split it")
            for at in (at for at in unnamed if cells[at]):
                self.add_fault(Fault(row, f"column {at + 1}", "has a value, but the column has no name"))
            self._read_row(row, cells)
        if not self.edits and not self.fault_count:
            raise Unreadable("the file has a header, but no clients")

    def add_fault(self, fault: Fault) -> None:
        self.fault_count += 1
        if len(self.faults) < FAULTS_LISTED_MAX:
            self.faults.append(fault)

    def notes(self) -> list[str]:
        lengths = {len(each.id) for each in self.edits if each.id.isdigit()}
        uneven = "The numeric codes differ in length. Check that a spreadsheet has not dropped leading zeros."
        skipped = [
            f"The column {quoted(each)} is skipped, since Pehra keeps no such thing."
            for each in self._skipped
        ]
        return [*skipped, uneven] if len(lengths) > 1 else skipped

    def _read_header(self, sheet: Sheet, ignored: set[str]) -> None:
        if len(sheet.header) > COLUMNS_MAX:
            raise Unreadable(f"the file is over the limit of {COLUMNS_MAX} columns")
        for at, heading in enumerate(sheet.header):
            if not heading or column_key(heading) in ignored:
                continue
            if column_key(heading) in DESCRIPTIVE:
                self._skipped.append(heading)
            elif (column := column_named(heading)) is None:
                problem = "is not a column that Pehra knows; correct it, or have it ignored"
                self.add_fault(Fault(sheet.header_row, quoted(heading), problem))
            elif column in self._columns:
                self.add_fault(Fault(sheet.header_row, quoted(heading), f"is a second column for {column}"))
            else:
                self._columns[column] = at, reader_of(column)
        if "client_id" not in self._columns:
            raise Unreadable("the column of client codes cannot be ignored")

    def _read_row(self, row: int, cells: Sequence[Cell]) -> None:
        values = {}
        for column, (at, read) in self._columns.items():
            try:
                if cells[at] or column == "client_id":
                    values[column] = read(cells[at])
            except BadValue as error:
                self.add_fault(Fault(row, column, str(error)))
        if "client_id" not in values:
            return
        if "pan" in values:
            values["pan_hash"] = self._place_of(row, values.pop("pan"))
        limits = {name: values.pop(name) for name in LIMITS if name in values}
        edit = ClientEdit(values.pop("client_id"), **values, limits=limits, row=row)
        if (first := self._first_with_code.setdefault(edit.id.upper(), edit)) is edit:
            self.edits.append(edit)
        else:
            self.add_fault(Fault(row, "client_id", f"{edit.id} is also in row {first.row}, as {first.id}"))

    def _place_of(self, row: int, pan: str | None) -> str | None:
        if pan is None:
            return None
        self._rows_with_pan[pan] += 1
        if self._rows_with_pan[pan] == ROWS_PER_PAN_MAX + 1:
            problem = (
                f"is in more than {ROWS_PER_PAN_MAX} rows, so it looks like a placeholder; leave it blank"
            )
            self.add_fault(Fault(row, "pan", problem))
        self.pans.append(pan)
        return str(len(self.pans) - 1)
