"""Limits and their ends as people read them."""

from functools import lru_cache

from brokers.money import to_money
from gateway.clock import from_ms, in_ist
from gateway.money import format_rupees


def value_in_words(value: object) -> str:
    """Sums of money, the only values with a decimal point, are grouped in lakhs and crores."""
    if isinstance(value, list):
        return ", ".join(value) or "none"
    if isinstance(value, str) and "." in value:
        return _rupees(value)
    return "not set" if value is None else str(value).lower()


def time_in_words(at_ms: int) -> str:
    return f"{in_ist(from_ms(at_ms))} IST"


@lru_cache(4096)
def _rupees(amount: str) -> str:
    return format_rupees(to_money(amount)).removesuffix(".00")
