"""What a kill means for each of a book's open orders."""

from collections.abc import Iterator
from typing import Literal, TypeAlias

from gateway.book.book import Book
from gateway.book.exits import Instruments, protective_exits
from gateway.book.rows import Order
from killswitch.switch import Kill, scopes_of

Fate: TypeAlias = Literal["cancel", "protective", "outside"]


def fates(kill: Kill, book: Book, instruments: Instruments) -> Iterator[tuple[Order, Fate]]:
    """Orders placed outside Pehra are left alone: they may be a person's own rescue of the account."""
    covered = [order for order in book.unfinished.values() if order.is_open and is_covered(order, kill)]
    cancellable = {order.order_id for order in covered if order.origin != "outside"}
    protective = protective_exits(book, cancellable, instruments) if cancellable else set()
    for order in covered:
        cancels_exits = kill.cancel_exits and order.created_at_ms <= kill.engaged_at_ms
        if order.origin == "outside":
            yield order, "outside"
        elif order.order_id in protective and not cancels_exits:
            yield order, "protective"
        else:
            yield order, "cancel"


def is_covered(order: Order, kill: Kill) -> bool:
    ticket = order.ticket
    return (kill.scope, kill.target) in scopes_of(
        order.client_id, order.key_id, order.algo_id, ticket.exchange, ticket.symbol
    )
