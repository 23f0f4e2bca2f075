"""Small books to test with. Prices are in whatever unit a test likes."""

import itertools

from msgspec.structs import replace

from brokers.model import OrderReport, Ticket
from gateway.book.book import Book
from gateway.book.rows import Account, Order, Request, Stake, worst_price_of
from gateway.market.instruments import Instrument

KINDS = {
    "SHARE": "equity",
    "JANFUT": "future",
    "FEBFUT": "future",
    "LOWCE": "call",
    "MIDCE": "call",
    "HIGHCE": "call",
    "LOWPE": "put",
    "HIGHPE": "put",
}
INSTRUMENTS = {
    ("NSE", symbol): Instrument("NSE", symbol, kind, "equity", underlying, False, 1, 1, True)
    for symbol, kind, underlying in (
        *((*each, "SHARE") for each in KINDS.items()),
        ("OTHER", "equity", "OTHER"),
    )
}

_numbers = itertools.count(1)


class Prices:
    def __init__(self, **last):
        self.epoch = 0
        self._last = last

    def last(self, key):
        return self._last.get(key[1], 0)

    def instrument(self, key):
        return INSTRUMENTS.get(key)

    def move(self, symbol, price):
        self._last[symbol] = price
        self.epoch += 1


def key(symbol="SHARE"):
    return "NSE", symbol, "MIS"


def ticket(side="BUY", quantity=10, price=100, symbol="SHARE", trigger=0):
    return Ticket("NSE", symbol, side, "MIS", "SL" if trigger else "LIMIT", "DAY", quantity, price, trigger)


def pending(asked, at_ms=0):
    """Its place request has the ID `place`."""
    number = next(_numbers)
    request = Request("place", "PLACE_ORDER", "", at_ms, 0)
    worst = worst_price_of(asked, 0)
    return Order(f"o{number}", "C", "D", asked, worst, "pending", at_ms, f"tag{number}", requests=(request,))


def working(*terms, **more):
    order = pending(ticket(*terms, **more), next(_numbers))
    return replace(order, state="working", requests=(), broker_order_id=f"b-{order.order_id}")


def filled(*terms, **more):
    order = working(*terms, **more)
    quantity = order.ticket.quantity
    return replace(order, state="filled", filled=quantity, filled_value=quantity * order.ticket.price)


def report(order, state="live", filled=0, updated_at="1", **terms):
    shown = replace(order.ticket, **terms)
    number = order.broker_order_id or "b1"
    return OrderReport(number, shown, state, filled, filled * shown.price, order.tag, updated_at=updated_at)


def book_of(*orders, holding=0, mismatches=(), **opening):
    """What is held or carried in last closed at 100."""
    book = Book("C")
    stakes = tuple(Stake(key(symbol), quantity, 100) for symbol, quantity in opening.items())
    holdings = (Stake(key(), holding, 100),) if holding else ()
    for row in (Account("C", "D", stakes, holdings, mismatches=mismatches), *orders):
        book.put(row)
    return book
