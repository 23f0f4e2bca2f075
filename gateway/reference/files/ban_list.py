"""NSE's F&O ban list: a dated title, then numbered symbols or NIL."""

import re
from collections.abc import Iterator
from itertools import islice

from gateway.reference.files import cells, limits
from gateway.reference.files.cells import BadValue
from gateway.reference.files.csv_table import SEPARATORS
from gateway.reference.files.dates import Dates
from gateway.reference.files.lines import Lines
from gateway.reference.files.table import quoted
from gateway.reference.records import Banned, Parsed, Unreadable

_PUNCTUATION = re.compile(f'["{SEPARATORS}]')
_TITLE = re.compile(r"SECURITIES IN BAN FOR TRADE DATE:? ?(?P<date>.*?)[: ]*(?P<nil>NIL)?")
_ENTRY = re.compile(r"(?P<serial>\d{1,6})(?:\.0*)? (?P<symbol>\S+)")


def read(lines: Lines) -> Parsed | None:
    """None if the file is not a ban list."""
    plain_lines = _plain(lines)
    for number, line in islice(plain_lines, limits.HEAD_LINES_MAX):
        if title := _TITLE.fullmatch(line):
            return _read_list(title, number, plain_lines)
    return None


def _read_list(title: re.Match[str], title_line: int, rest: Iterator[tuple[int, str]]) -> Parsed:
    try:
        date = Dates().day(title["date"])
    except BadValue as error:
        raise Unreadable(f"line {title_line}: the trade date {quoted(title['date'])} {error}") from None
    is_nil = bool(title["nil"])
    symbols: list[str] = []
    for number, line in rest:
        try:
            if is_nil:
                raise BadValue("follows NIL")
            if line == "NIL" and not symbols:
                is_nil = True
            else:
                symbols.append(_symbol(line, len(symbols) + 1))
        except BadValue as error:
            raise Unreadable(f"line {number}: {quoted(line)} {error}") from None
    if not symbols and not is_nil:
        raise Unreadable(
            f"line {title_line}: the title is followed by neither NIL nor a symbol; it is cut off"
        )
    return Parsed("ban_list", [Banned(symbol) for symbol in dict.fromkeys(symbols)], len(symbols), date=date)


def _symbol(line: str, serial: int) -> str:
    entry = _ENTRY.fullmatch(line)
    if entry is None:
        raise BadValue("is not a serial number and a symbol; the list may be cut off")
    if int(entry["serial"]) != serial:
        raise BadValue(f"should be number {serial}; a row is missing or out of order")
    return cells.symbol(entry["symbol"])


def _plain(lines: Lines) -> Iterator[tuple[int, str]]:
    """The lines that hold something, with single spaces for all separators and quotation marks."""
    for number, line in enumerate(lines.after(0), 1):
        if words := _PUNCTUATION.sub(" ", line).upper().split():
            yield number, " ".join(words)
