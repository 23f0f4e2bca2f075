"""A broker in a few lines, which shares no logic with the book and remembers every row that it ever showed."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from brokers.model import OrderReport, Ticket


@dataclass
class ModelOrder:
    number: str
    tag: str
    ticket: Ticket
    state: str = "live"
    filled: int = 0
    value: int = 0
    rows: list[OrderReport] = field(default_factory=list)

    @property
    def can_fill(self):
        return self.ticket.quantity - self.filled if self.state == "live" else 0


class ModelBroker:
    def __init__(self):
        self.orders: list[ModelOrder] = []
        # Its times are in whole seconds, so several versions of an order can share one.
        self.second = 0

    def place(self, ticket, tag):
        self.orders.append(ModelOrder(f"b{len(self.orders)}", tag, ticket))
        self._show(self.orders[-1])
        return self.orders[-1]

    def modify(self, order, ticket):
        if order.state != "live" or ticket.quantity <= order.filled:
            return False
        order.ticket = ticket
        self._show(order)
        return True

    def fill(self, order, quantity):
        quantity = min(quantity, order.can_fill)
        order.filled += quantity
        order.value += quantity * order.ticket.price
        if quantity:
            order.state = "live" if order.can_fill else "filled"
            self._show(order)

    def end(self, order, state):
        if order.state != "live":
            return False
        order.state = "cancelled" if order.filled else state
        self._show(order)
        return True

    def position(self, symbol):
        return sum(_sign(each) * each.filled for each in self.orders if each.ticket.symbol == symbol)

    def profit(self, prices):
        return sum(
            _sign(each) * (each.filled * prices.last(("NSE", each.ticket.symbol)) - each.value)
            for each in self.orders
        )

    def _show(self, order):
        row = OrderReport(order.number, order.ticket, order.state, order.filled, order.value, order.tag)
        order.rows.append(replace(row, updated_at=f"{self.second:06d}"))


def _sign(order):
    return 1 if order.ticket.side == "BUY" else -1
