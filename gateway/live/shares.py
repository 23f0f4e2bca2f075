"""Each client's share of the firm's exposure, in the form in which Redis adds them up."""

from brokers.money import RUPEE, Money
from gateway.book.book import Book
from gateway.book.worth import Marks


def whole_rupees(amount: Money) -> int:
    """Lua's numbers could not hold a large firm's total in finer units."""
    return -(-amount // RUPEE)


def shares_of(book: Book, marks: Marks) -> dict[str, int]:
    worths = book.valued(marks).by_underlying
    return {name: whole_rupees(worth.exposure) for name, worth in worths.items() if worth.exposure}
