"""The prices at which a client's orders rest, which another of its orders could trade against."""

from collections import Counter, defaultdict

from brokers.model import Exchange, Side
from brokers.money import Money
from gateway.book.rows import Order


class Resting:
    def __init__(self) -> None:
        self._prices: defaultdict[tuple[Exchange, str, Side], Counter[Money]] = defaultdict(Counter)

    def count(self, order: Order, sign: int) -> None:
        ticket = order.ticket
        # A stop is not in the exchange's book until it fires, and the broker then calls it a limit order.
        if not order.reserved[0] or ticket.order_type != "LIMIT":
            return
        prices = self._prices[ticket.exchange, ticket.symbol, ticket.side]
        for price in {ticket.price, *(request.ticket.price for request in order.requests if request.ticket)}:
            prices[price] += sign
            if not prices[price]:
                del prices[price]

    def best_against(self, exchange: Exchange, symbol: str, side: Side) -> Money | None:
        """The lowest sell for a buy, and the highest buy for a sell."""
        if side == "BUY":
            return min(self._prices.get((exchange, symbol, "SELL"), ()), default=None)
        return max(self._prices.get((exchange, symbol, "BUY"), ()), default=None)
