"""Rupees as people read them. Arithmetic uses `brokers.money`."""

from brokers.money import format_money


def format_rupees(amount: int) -> str:
    """Indian digit grouping, as in `Rs 10,00,000.00`."""
    whole, fraction = format_money(abs(amount)).split(".")
    groups = [whole[-3:]]
    for end in range(len(whole) - 3, 0, -2):
        groups.insert(0, whole[max(end - 2, 0) : end])
    return f"{'-' if amount < 0 else ''}Rs {','.join(groups)}.{fraction}"
