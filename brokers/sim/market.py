"""Quotes, and the orders that wait for a quote to reach them."""

from dataclasses import dataclass
from decimal import Decimal

from brokers.sim.records import Order

InstrumentKey = tuple[str, str]


@dataclass(slots=True)
class Quote:
    last_price: Decimal
    close_price: Decimal
    lower_limit: Decimal | None = None
    upper_limit: Decimal | None = None


class WaitingOrders:
    """Orders grouped by the price that wakes them, so a moving quote looks at prices and not at orders."""

    def __init__(self) -> None:
        self._levels: dict[InstrumentKey, dict[tuple[Decimal, bool], set[str]]] = {}

    def add(self, order: Order) -> None:
        levels = self._levels.setdefault((order.terms.exchange, order.terms.symbol), {})
        levels.setdefault(_level(order), set()).add(order.order_id)

    def remove(self, order: Order) -> None:
        levels = self._levels[order.terms.exchange, order.terms.symbol]
        level = _level(order)
        levels[level].remove(order.order_id)
        if not levels[level]:
            del levels[level]

    def woken_by(self, instrument: InstrumentKey, last_price: Decimal) -> list[str]:
        return sorted(
            order_id
            for level, order_ids in self._levels.get(instrument, {}).items()
            if _reaches(last_price, level)
            for order_id in order_ids
        )


def is_reached(order: Order, last_price: Decimal) -> bool:
    """Whether the quote triggers a waiting stop order, or fills any other."""
    if not order.awaits_trigger and not order.terms.has_limit:
        return True
    return _reaches(last_price, _level(order))


def _level(order: Order) -> tuple[Decimal, bool]:
    """The price that an order waits for, and whether the quote has to rise to it."""
    if order.awaits_trigger:
        return order.terms.trigger_price, order.terms.side == "BUY"
    return order.terms.price, order.terms.side == "SELL"


def _reaches(last_price: Decimal, level: tuple[Decimal, bool]) -> bool:
    price, rising = level
    return last_price >= price if rising else last_price <= price
