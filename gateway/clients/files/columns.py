"""The columns of a file of clients, and what each one's cells mean."""

import re
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, get_args

from pydantic import ValidationError

from gateway.clients.edits import CODE_PATTERN, PAN_PATTERN, Status
from gateway.clients.files.sheet import Cell, Number, Unusable
from gateway.market.instruments import Segment
from gateway.reference.files import cells
from gateway.reference.files.cells import BadValue
from gateway.reference.files.csv_table import column_key
from gateway.reference.files.table import quoted
from gateway.rules.amounts import Rupees
from gateway.rules.limits import FIRM_ONLY, Limits
from gateway.rules.strictness import CEILINGS

REMOVE = "remove"
# A spreadsheet shows a longer number as 1.23457E+11, and saves it so as CSV.
NUMERIC_CODE_DIGITS_MAX = 11
LIMITS = [name for name in Limits.model_fields if name not in FIRM_ONLY]

# Back offices export these, and none of them could be a misspelt limit.
DESCRIPTIVE = frozenset(
    {"name", "clientname", "remarks", "notes", "comments", "srno", "sno", "email", "mobile"}
)

_SUMS = {name for name, field in Limits.model_fields.items() if Rupees in get_args(field.annotation)}
_SPELLINGS = {
    **dict.fromkeys(("client", "clientcode", "code", "ucc"), "client_id"),
    "segment": "segments",
    "limitgroup": "group",
    "panno": "pan",
    "pannumber": "pan",
    **{column_key(name): name for name in ("client_id", "status", "segments", "group", "pan", *LIMITS)},
}
_SEGMENTS = {
    **{name.upper(): name for name in get_args(Segment)},
    **dict.fromkeys(("CASH", "CM", "EQ"), "equity"),
    **dict.fromkeys(("F&O", "FO", "FNO"), "derivatives"),
    **dict.fromkeys(("CD", "CDS"), "currency"),
    **dict.fromkeys(("COM", "MCX"), "commodity"),
}
_SWITCHES = dict.fromkeys(("TRUE", "YES", "Y", "ON"), True) | dict.fromkeys(
    ("FALSE", "NO", "N", "OFF"), False
)
_LISTED = re.compile(r"[^,;|/+\s]+")
_AS_TEXT = re.compile(r"""="(.*)"|'(.*)""")
_SHORTENED = re.compile(r"\d(\.\d+)?E\+\d+", re.IGNORECASE)
_NOTHING = re.compile(r"n[./]?a\.?|nil|none|null", re.IGNORECASE)
_EITHER_MARK = re.compile(r"(?<![\d,])[1-9]\d{0,2}\.\d{3}$")
# These formats show a figure other than the cell's value.
_SCALED = re.compile(r'%|[0#],+(?![0#,])|lakh|lac|cr|"\s*[lkm]\s*"|\\[lkm]', re.IGNORECASE)
_RETYPE = "format the column as text and type it again"


def column_named(heading: str) -> str | None:
    return _SPELLINGS.get(column_key(heading))


def reader_of(column: str) -> Callable[[Cell], Any]:
    """It raises `BadValue`, and gives None for `remove`."""
    if column == "client_id":
        return _code
    if column == "pan":
        return _pan
    readers = {"status": _status, "segments": _segments, "group": _group}
    return lru_cache(4096)(partial(_quoting_faults, readers.get(column) or partial(_limit, column)))


def _quoting_faults(read: Callable[[str], object], cell: Cell) -> object:
    text = _text(cell)
    try:
        return read(text)
    except BadValue as error:
        raise BadValue(f"{quoted(text)} {error}") from None


def _text(cell: Cell) -> str:
    if isinstance(cell, Unusable):
        raise BadValue(cell.problem)
    if isinstance(cell, Number):
        if _SCALED.search(re.sub(r"\[[^\]]*\]", "", cell.format)):
            raise BadValue(
                f"holds {cell.digits}, but its format shows another figure; give it a plain format"
            )
        return cell.digits
    return " ".join(cell.split())


def _code(cell: Cell) -> str:
    if isinstance(cell, Number):
        return _numeric_code(cell)
    code = _text(cell)
    if marked := _AS_TEXT.fullmatch(code):
        code = marked[1] or marked[2] or ""
    if _SHORTENED.fullmatch(code):
        raise BadValue(f"{quoted(code)} has lost digits in a spreadsheet; {_RETYPE}")
    if re.fullmatch(r"\d{1,2}-[A-Z][a-z]{2}(-\d+)?|[A-Z][a-z]{2}-\d\d", code):
        raise BadValue(f"{quoted(code)} looks like a code that a spreadsheet made into a date; {_RETYPE}")
    if not re.fullmatch(CODE_PATTERN, code) or not code.strip("-_"):
        raise BadValue(f"{quoted(code)} should be 1 to 32 letters, digits, - or _" if code else "is blank")
    if code.lower() in ("total", "subtotal"):
        raise BadValue(f"{quoted(code)} looks like a row of totals; delete the row")
    return code


def _numeric_code(cell: Number) -> str:
    if not cell.digits.isdigit() or len(cell.digits) > NUMERIC_CODE_DIGITS_MAX:
        raise BadValue(f"is the number {cell.digits}, which a spreadsheet may have altered; {_RETYPE}")
    if re.fullmatch(r"0{1,32}", cell.format):
        return cell.digits.zfill(len(cell.format))
    if cell.format.lower() not in ("general", "@"):
        raise BadValue(f"is the number {cell.digits}, shown in the format {quoted(cell.format)}; {_RETYPE}")
    return cell.digits


def _pan(cell: Cell) -> str | None:
    """A fault does not quote the cell, which is nearly a PAN."""
    if isinstance(cell, str) and cell.lower() == REMOVE:
        return None
    if not isinstance(cell, str) or not re.fullmatch(PAN_PATTERN, cell):
        raise BadValue("should be five letters, four digits and a letter")
    return cell.upper()


def _status(text: str) -> str:
    return cells.one_of({name.upper(): str(name) for name in get_args(Status)})(text)


def _segments(text: str) -> list[str]:
    if text.lower() == REMOVE:
        return []
    return sorted(set(map(cells.one_of(_SEGMENTS), _LISTED.findall(text) or [text])))


def _group(text: str) -> str | None:
    if not re.fullmatch(CODE_PATTERN, text):
        raise BadValue("is not a group's name")
    return None if text.lower() == REMOVE else text


def _limit(name: str, text: str) -> object:
    if text.lower() == REMOVE:
        return None
    try:
        return Limits.model_validate({name: _typed(name, text)}).model_dump(mode="json", include={name})[name]
    except ValidationError as error:
        problem = error.errors()[0]["msg"].removeprefix("Value error, ").removeprefix("Input ")
        raise BadValue("should be symbols with commas between" if name == "restricted" else problem) from None


def _typed(name: str, text: str) -> object:
    if _NOTHING.fullmatch(text):
        raise BadValue(f"is unclear; leave the cell blank to keep the limit, or write {REMOVE} to clear it")
    if _SHORTENED.fullmatch(text):
        raise BadValue("may have lost digits in a spreadsheet; write it in full")
    if name == "restricted":
        return _LISTED.findall(text) or [text]
    if name not in CEILINGS:
        return text.lower() if name.endswith("_action") else cells.one_of(_SWITCHES)(text)
    if _EITHER_MARK.search(text):
        raise BadValue("could be a decimal or thousands; write it without the point, or with two decimals")
    return text if name in _SUMS else cells.count(text)
