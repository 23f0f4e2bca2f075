"""The orders that an event stream cannot learn of from the book, since they are held or ended so."""

from gateway.api.views import OrderView
from gateway.approvals.held import HeldOrder
from gateway.book.rows import Order
from gateway.live.books import LiveBook
from gateway.pipeline.holder import QUEUED_WITHIN_MS
from gateway.wiring import Gateway

LOOK_EVERY_MS = 1_000


class HeldNews:
    """It asks the database only while one of the client's orders is held, or may just have been."""

    def __init__(self, gateway: Gateway, book: LiveBook) -> None:
        self._gateway = gateway
        self._book = book
        self._told: dict[str, HeldOrder] = {}
        self._holds = 0
        self._since_ms = gateway.directory.today().starts_ms
        self._looked_ms = 0
        self._look_until_ms = 0

    async def changes(self, holds: int) -> list[OrderView]:
        """`holds` is Redis's count of them, which rises a moment before the queue has the new one."""
        gateway, now_ms = self._gateway, self._gateway.clock.now_ms()
        if holds != self._holds:
            self._holds, self._look_until_ms = holds, now_ms + QUEUED_WITHIN_MS
        if self._looked_ms >= self._look_until_ms or now_ms < self._looked_ms + LOOK_EVERY_MS:
            return []
        found = await gateway.approvals.queue.unsent_since(self._book.client_id, self._since_ms)
        # An order that was sent meanwhile must not be told of as held again.
        await gateway.books.read(self._book)
        earlier, orders = self._told, self._book.orders
        self._told = {each.order_id: each for each in found if each.speaks_for(orders.get(each.order_id))}
        open_since = [each.held_at_ms for each in self._told.values() if each.is_open]
        self._looked_ms, self._since_ms = now_ms, min([now_ms - QUEUED_WITHIN_MS, *open_since])
        if open_since:
            self._look_until_ms = now_ms + QUEUED_WITHIN_MS
        return [
            OrderView.of_held(held, now_ms)
            for order_id, held in reversed(self._told.items())
            if order_id not in earlier or earlier[order_id].state != held.state
        ]

    def outranks(self, row: Order) -> bool:
        """An attempt that was not sent is not the order's end while another may be made."""
        held = self._told.get(row.order_id)
        return held is not None and held.speaks_for(row)
