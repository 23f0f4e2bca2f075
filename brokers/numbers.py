"""A broker's numbers and times. Reading one that cannot be believed raises one of `UNREADABLE`."""

from datetime import datetime
from decimal import Decimal
from typing import TypeAlias

from msgspec.json import Encoder

from brokers.money import Money, format_money
from brokers.replies import QUANTITY_MAX, money_in
from brokers.zone import IST

# For a field that comes as a number one day, and as text or a blank the next.
Loose: TypeAlias = int | float | str | None

_encode = Encoder(decimal_format="number").encode


def number_in(value: Loose) -> Decimal:
    """A blank is an error. Where absence is harmless, pass `value or 0`."""
    try:
        number = Decimal(str(value))
    except ArithmeticError:
        raise ValueError("a number is blank or malformed") from None
    if not number.is_finite():
        raise ValueError("a number is not finite")
    return number


def price_in(rupees: Loose | Decimal) -> Money:
    # Most of a book's trigger and average prices are nought.
    if isinstance(rupees, Decimal) and not rupees:
        return 0
    price = money_in(rupees if isinstance(rupees, Decimal) else number_in(rupees))
    if price < 0:
        raise ValueError("a price is negative")
    return price


def rupees_of(amount: Money) -> Decimal:
    """For a request that takes a JSON number, which `json_of` writes digit for digit."""
    return Decimal(format_money(amount))


def json_of(request: object) -> str:
    return _encode(request).decode()


def net_quantity_in(value: Loose) -> int:
    number = number_in(value)
    if abs(number) > QUANTITY_MAX or number != int(number):
        raise ValueError("a quantity is not a believable whole number")
    return int(number)


def quantity_in(value: Loose) -> int:
    if (quantity := net_quantity_in(value)) < 0:
        raise ValueError("a quantity is negative")
    return quantity


def epoch_ms(moment: datetime | None) -> int:
    """A time with no zone is India's. 0 if there is none."""
    if moment is None:
        return 0
    return max(round(moment.replace(tzinfo=moment.tzinfo or IST).timestamp() * 1000), 0)
