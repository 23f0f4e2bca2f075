"""The prices at which a client's orders rest, which another of its orders could trade against."""

from collections import Counter, defaultdict

from brokers.model import Exchange, Side
from brokers.money import Money
from gateway.book.rows import Order


class Resting:
    def __init__(self) -> None:
        # The last part of the key is whether the order's outcome is unknown.
        self._prices: defaultdict[tuple[Exchange, str, Side, bool], Counter[Money]] = defaultdict(Counter)

    def count(self, order: Order, sign: int) -> None:
        ticket = order.ticket
        # A stop is not in the exchange's book until it fires, and the broker then calls it a limit order.
        if not order.reserved[0] or ticket.order_type != "LIMIT":
            return
        prices = self._prices[ticket.exchange, ticket.symbol, ticket.side, order.state == "unknown"]
        for price in {ticket.price, *(request.ticket.price for request in order.requests if request.ticket)}:
            prices[price] += sign
            if not prices[price]:
                del prices[price]

    def best_against(
        self, exchange: Exchange, symbol: str, side: Side, *, for_exit: bool = False
    ) -> Money | None:
        """The lowest sell for a buy, and the highest buy for a sell.

        An unknown order cannot be cancelled and may not exist, so it would block an exit with no way round.
        """
        opposite: Side = "SELL" if side == "BUY" else "BUY"
        sure = self._prices.get((exchange, symbol, opposite, False), ())
        unknown = () if for_exit else self._prices.get((exchange, symbol, opposite, True), ())
        return (min if side == "BUY" else max)((*sure, *unknown), default=None)
