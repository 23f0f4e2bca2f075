"""The broker's free funds, less the margin of orders that its figure may not yet include."""

from brokers.model import Funds
from brokers.money import Money
from gateway.book.rows import Order

_UNANSWERED = float("inf")


class FreeFunds:
    """The book's version serves as the clock: a read of funds includes whatever was answered before it began."""

    def __init__(self) -> None:
        self.read_at_ms = 0
        # For orders not yet placed, of which the broker knows nothing.
        self.earmarked = 0
        self._funds: Funds | None = None
        self._read_at_version = 0
        self._outside_version = 0
        self._in_flight: dict[str, tuple[float, Money]] = {}
        self._in_flight_total = 0

    def free(self, *, commodity: bool) -> Money | None:
        """None until it has been read, and again once an order of unknown margin is placed outside Pehra."""
        if self._funds is None or self._outside_version > self._read_at_version:
            return None
        at_broker = self._funds.commodity if commodity else self._funds.equity
        return at_broker - self._in_flight_total - self.earmarked

    def take(self, funds: Funds, read_at_ms: int, read_at_version: int) -> None:
        if read_at_ms < self.read_at_ms:
            return
        self._funds, self.read_at_ms, self._read_at_version = funds, read_at_ms, read_at_version
        self._in_flight = {name: held for name, held in self._in_flight.items() if held[0] > read_at_version}
        self._in_flight_total = sum(margin for _, margin in self._in_flight.values())

    def note(self, earlier: Order | None, order: Order, *, is_reweighed: bool) -> None:
        if order.origin == "outside" if earlier is None else is_reweighed and _grew_unasked(earlier, order):
            self._outside_version = order.version
        if not order.margin:
            return
        since, held = self._in_flight.pop(order.order_id, (0, 0))
        self._in_flight_total -= held
        if order.state in ("pending", "unknown") or any(
            each.ticket and each.stage != "accepted" for each in order.requests
        ):
            since = _UNANSWERED
        elif (
            since == _UNANSWERED
            or earlier is None
            or earlier.margin != order.margin
            or not earlier.broker_order_id
        ):
            since = order.version
        if since > self._read_at_version and not order.lapsed and (order.is_open or order.filled):
            self._in_flight[order.order_id] = since, order.margin
            self._in_flight_total += order.margin


def _grew_unasked(earlier: Order, order: Order) -> bool:
    (quantity, price), (old_quantity, old_price) = order.reserved, earlier.reserved
    return order.margin == earlier.margin and (quantity > old_quantity or price > old_price)
