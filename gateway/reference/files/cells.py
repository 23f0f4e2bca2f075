"""Reading one cell's text as a value. Each function is given the text without its padding."""

import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import TypeVar, get_args

from brokers.model import Exchange
from brokers.money import Money, to_money

Value = TypeVar("Value")
Default = TypeVar("Default")

EXCHANGES: dict[str, Exchange] = {name: name for name in get_args(Exchange)}

# Fourteen digits of rupees still fit in 64 bits as Money.
_WHOLE_DIGITS_MAX = 14
_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE]-\d{1,2})?", re.ASCII)
_GROUPED = re.compile(r"[-+]?([1-9]\d{0,2}(,\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?", re.ASCII)
_GROUPED_BY_POINT = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_SHORTENED = re.compile(r"-?\d(\.\d+)?[eE]\+\d+")
# With a typographic minus, or in brackets as accountants write it.
_NEGATIVE = re.compile(r"^(?:\u2212(.+)|\((.+)\))$")
_RUPEE_SIGN = re.compile(r"^(₹|Rs\.?|INR)\s*", re.IGNORECASE)
_LISTED_SYMBOL = re.compile(r"[A-Z0-9][A-Z0-9&._*$#-]{0,39}(?<!\.)")
_BROKER_SYMBOL = re.compile(r"(?![='#*<])[ !#-~]{1,80}")
_SERIES = re.compile(r"[A-Z0-9]{1,3}")
_ISIN = re.compile(r"[A-Z0-9]{12}")


class BadValue(Exception):
    """A cell or row cannot be read. The table that it came from adds the line."""


def text(cell: str) -> str:
    if not cell:
        raise BadValue("is required")
    return " ".join(cell.split())


def number(cell: str) -> Decimal:
    cell = _NEGATIVE.sub(r"-\1\2", cell)
    if not (_PLAIN.fullmatch(cell) or _GROUPED.fullmatch(cell)):
        _refuse_if_shortened(cell)
        raise BadValue("is not a number; write it like 1234.5, with a point for decimals")
    value = Decimal(cell.replace(",", ""))
    if value.adjusted() >= _WHOLE_DIGITS_MAX:
        raise BadValue("is too large")
    return value


def count(cell: str) -> int:
    if _GROUPED_BY_POINT.fullmatch(cell):
        raise BadValue("could be a decimal or thousands; write a whole number without a point")
    value = number(cell)
    if value < 0 or value % 1:
        raise BadValue("must be a whole number, zero or more")
    return int(value)


def positive_count(cell: str) -> int:
    return _above_zero(count(cell))


def price(cell: str) -> Money:
    amount = to_money(number(_RUPEE_SIGN.sub("", cell)))
    if amount < 0:
        raise BadValue("must not be negative")
    return amount


def positive_price(cell: str) -> Money:
    return _above_zero(price(cell))


def symbol(cell: str) -> str:
    """An exchange's symbol for a share or an underlying."""
    return _code(cell, _LISTED_SYMBOL, "a symbol")


def broker_symbol(cell: str) -> str:
    """A name for a contract or an index, which can hold spaces and punctuation."""
    if "+" in cell:
        _refuse_if_shortened(cell)
    return _code(cell, _BROKER_SYMBOL, "a symbol")


def series(cell: str) -> str:
    return _code(cell, _SERIES, "a series")


def isin(cell: str) -> str:
    return _code(cell, _ISIN, "an ISIN")


def token(cell: str) -> str:
    """Most tokens are numbers, which a spreadsheet is free to reformat."""
    if cell.isdigit() or cell[:1].isalpha():
        return cell
    return str(count(cell))


def one_of(choices: Mapping[str, Value]) -> Callable[[str], Value]:
    """The keys of `choices` are in upper case."""

    def choose(cell: str) -> Value:
        try:
            return choices[cell.upper()]
        except KeyError:
            raise BadValue(f"must be one of {', '.join(filter(None, choices))}") from None

    return choose


def blank_as(default: Default, read: Callable[[str], Value]) -> Callable[[str], Value | Default]:
    return lambda cell: read(cell) if cell else default


def _code(cell: str, pattern: re.Pattern[str], what: str) -> str:
    code = cell.upper()
    if not pattern.fullmatch(code):
        _refuse_if_shortened(cell)
        raise BadValue(f"is not {what}")
    return code


def _above_zero(value: int) -> int:
    if not value:
        raise BadValue("must be above zero")
    return value


def _refuse_if_shortened(cell: str) -> None:
    if _SHORTENED.fullmatch(cell):
        raise BadValue("has lost digits in a spreadsheet; load the original, or write the value in full")
