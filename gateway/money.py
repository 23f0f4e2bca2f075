"""Rupees as people read them. Arithmetic uses `brokers.money`."""

from brokers.money import format_money


def format_rupees(amount: int) -> str:
    """As in `Rs 10,00,000.00`."""
    whole, fraction = format_money(abs(amount)).split(".")
    return f"{'-' if amount < 0 else ''}Rs {grouped(whole)}.{fraction}"


def grouped(digits: str) -> str:
    """In thousands, lakhs and crores."""
    groups = [digits[-3:]]
    for end in range(len(digits) - 3, 0, -2):
        groups.insert(0, digits[max(end - 2, 0) : end])
    return ",".join(groups)
