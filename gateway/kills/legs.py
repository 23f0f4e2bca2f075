"""What a square-off closes next."""

from collections.abc import Collection

from brokers.model import Side
from gateway.book.book import Book
from gateway.book.exits import Instruments, strips_hedge
from gateway.book.line import Line
from gateway.book.rows import LineKey


def next_legs(book: Book, tried: Collection[LineKey], instruments: Instruments) -> list[LineKey]:
    """At most one for each underlying, since two legs that are each spare may not both be."""

    def underlying(line: Line) -> str:
        instrument = instruments.get(line.key[:2])
        return instrument.underlying if instrument else line.key[1]

    def is_hedge(line: Line) -> bool:
        side, quantity = closing(line)
        after = line.copy()
        after.flow(side).open += max(quantity, 0)
        return strips_hedge(book, after, side, instruments)

    left = [line for line in book.lines.values() if line.position]
    stuck = {underlying(line) for line in left if line.key in tried}
    stuck |= {underlying(line) for line in book.lines.values() if line.buys.open or line.sells.open}
    # Where every leg hedges another, the short goes first, as its loss has no end.
    ranked = sorted((is_hedge(line), line.position > 0, line.key) for line in left if line.key not in tried)
    chosen: dict[str, LineKey] = {}
    for hedges, _, key in ranked:
        name = underlying(book.lines[key])
        if not (hedges and name in stuck):
            chosen.setdefault(name, key)
    return list(chosen.values())


def closing(line: Line) -> tuple[Side, int]:
    """The side, and the quantity that no open order covers yet."""
    position = line.position
    side: Side = "SELL" if position > 0 else "BUY"
    return side, min(abs(position), line.closable(side)) - line.flow(side).open
