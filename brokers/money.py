"""Exact money: an integer count of 1/10,000 rupee, because USDINR ticks at 0.0025."""

from decimal import Decimal
from typing import TypeAlias

Money: TypeAlias = int
RUPEE: Money = 10_000


def to_money(rupees: Decimal | int | str) -> Money:
    """Round to the nearest unit. For a broker's figures, whose averages carry float noise."""
    return round(Decimal(rupees) * RUPEE)


def format_money(amount: Money) -> str:
    """A decimal string with two places, or four when the amount needs them."""
    whole, fraction = divmod(abs(amount), RUPEE)
    places = f"{fraction:04d}" if fraction % 100 else f"{fraction // 100:02d}"
    return f"{'-' if amount < 0 else ''}{whole}.{places}"
