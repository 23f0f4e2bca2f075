"""The rules by which every adaptor reads its broker's books and quotes."""

from collections.abc import Awaitable, Callable, Container, Iterable, Sequence
from contextlib import suppress
from typing import TypeVar

from msgspec import Raw, Struct
from msgspec.structs import replace

from brokers.errors import BrokerError, ReadFailed
from brokers.listings import is_unlisted
from brokers.model import Level, OrderReport, Quote, ReportedState
from brokers.numbers import Loose, price_in, quantity_in
from brokers.replies import UNREADABLE

PAGES_MAX = 400

Row = TypeVar("Row")


def unseen_orders(
    rows: Iterable[Raw], skip: Container[int], read: Callable[[Raw], OrderReport | None]
) -> list[OrderReport]:
    """Reads the rows whose digest is not in `skip`, and gives each its digest."""
    return [
        # An unlisted row has none, so that it is read again once the master knows its instrument.
        report if is_unlisted(report.ticket.symbol) else replace(report, digest=digest)
        for row in rows
        if (digest := hash(bytes(row))) not in skip and (report := read(row))
    ]


def proven_state(state: ReportedState | None, filled: int, quantity: int) -> ReportedState:
    """`state` is None for a status that is new to us. It may still fill, so it counts as live."""
    if state == "filled" and filled < quantity:
        # A final state would release the reservation for a fill that was never booked.
        return "changing"
    return state or "live"


def sound_quotes(rows: Iterable[Row], read: Callable[[Row], Quote]) -> list[Quote]:
    """One bad row leaves that price to go stale, without taking the others with it."""
    quotes = []
    for row in rows:
        with suppress(*UNREADABLE):
            quote = read(row)
            if quote.last_price > 0 and not 0 < quote.upper_limit < quote.lower_limit:
                quotes.append(quote)
    return quotes


class LevelRow(Struct, gc=False):
    price: Loose = 0
    quantity: Loose = 0
    orders: Loose = 0


class DepthRow(Struct):
    buy: list[LevelRow] | None = None
    sell: list[LevelRow] | None = None


def levels_in(rows: Iterable[LevelRow] | None, units_per_quantity: int = 1) -> tuple[Level, ...]:
    """Brokers pad a thin book with rows of zeros, which are not prices."""
    return tuple(
        (price_in(row.price or 0), quantity, quantity_in(row.orders or 0))
        for row in rows or ()
        if (quantity := quantity_in(row.quantity or 0) * units_per_quantity)
    )


async def every_page(
    read_page: Callable[[int], Awaitable[Sequence[Row]]], first: int, full_page: int = 1
) -> list[Row]:
    """Reads on until a page has fewer than `full_page` rows. Leave that at 1 unless the size is certain."""
    rows: list[Row] = []
    previous: Sequence[Row] = ()
    for number in range(first, first + PAGES_MAX):
        page = await read_page(number)
        if page and page == previous:
            raise ReadFailed(BrokerError("UNKNOWN_OUTCOME", "the broker gave the same page twice"))
        rows += page
        if len(page) < full_page:
            return rows
        previous = page
    raise ReadFailed(BrokerError("UNKNOWN_OUTCOME", f"the broker's list has over {PAGES_MAX} pages"))
