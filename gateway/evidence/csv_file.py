"""CSV that Excel opens as it was meant. Excel guesses the type of every cell, quoted or not."""

import codecs
import csv
import io
import re
from collections.abc import Iterable
from datetime import datetime

from brokers.zone import IST
from gateway.evidence.columns import Columns, Form, Row, heading

# The longest text that a formula can quote.
_QUOTABLE_MAX = 255
_EXACT_DIGITS = 15
_FORMULA = re.compile(r"[\s\x00-\x1f]*[-=+@\uff1d\uff0b\uff0d\uff20]")
_MONTHS = "|".join(f"{month}[a-z]*+" for month in "jan feb mar apr may jun jul aug sep oct nov dec".split())  # noqa: SIM905
# Whatever could pass for a number, a date, a time, a truth value or an error.
_GUESSABLE = re.compile(
    rf"(?=\D*\d)(?:[\W\d]|{_MONTHS}|[ap]m?|rs|[etz])++|\s*(?:true|false)\s*|#[\w/]+[!?]?", re.IGNORECASE
)


def csv_heading(columns: Columns) -> bytes:
    """Without the byte order mark, Excel reads UTF-8 as the local code page."""
    return codecs.BOM_UTF8 + csv_lines([[heading(*column) for column in columns.items()]])


def csv_rows(columns: Columns, rows: Iterable[Row]) -> bytes:
    return csv_lines([_cell(row.get(name), form) for name, form in columns.items()] for row in rows)


def csv_lines(lines: Iterable[Iterable[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(lines)
    return text.getvalue().encode()


def is_exact_in_excel(number: object) -> bool:
    return sum(map(str.isdigit, str(number))) <= _EXACT_DIGITS


def _cell(value: object, form: Form) -> str:
    if value is None:
        return ""
    if form == "time":
        # With the zone it stays text. Excel would show only the minutes and seconds of a bare time.
        return f"{datetime.fromisoformat(str(value)).astimezone(IST):%Y-%m-%d %H:%M:%S.%f} IST"
    return str(value) if form != "text" and is_exact_in_excel(value) else _as_text(str(value))


def _as_text(text: str) -> str:
    # Some readers stop at a NUL.
    text = text.replace("\0", "\ufffd")
    if _FORMULA.match(text):
        return f"'{text}"
    if not _GUESSABLE.fullmatch(text):
        return text
    is_quotable = len(text) <= _QUOTABLE_MAX and text.isprintable() and '"' not in text
    return f'="{text}"' if is_quotable else f"'{text}"
