"""Takes back an exit that was sent for this session, and that the broker has queued for the next."""

from dataclasses import dataclass, field

from gateway.book.rows import Order
from gateway.clock import Clock
from gateway.ids import new_id
from gateway.journal.records import Origin
from gateway.kills.sweeper import cancel_of
from gateway.pipeline.path import OrderPath
from gateway.pipeline.proposal import THE_GATEWAY, Proposal
from gateway.reconcile.reconciler import Reconciler
from gateway.sir.types import Provenance

STEP_SECONDS = 2.0
RETRY_MS = 30_000

_WHY = Provenance(agent_output="The broker queued this order for the next session, which was not asked for.")


def was_queued_unasked(order: Order) -> bool:
    return order.may_queue and order.ticket.variety == "amo" and order.state == "working"


@dataclass(frozen=True)
class Unqueuer:
    reconciler: Reconciler
    path: OrderPath
    clock: Clock
    _tried_ms: dict[str, int] = field(default_factory=dict)

    async def step(self) -> None:
        now_ms = self.clock.now_ms()
        for order_id in [each for each, at_ms in self._tried_ms.items() if now_ms - at_ms > RETRY_MS]:
            del self._tried_ms[order_id]
        books = self.reconciler.owned_books()
        for order in [each for book in books for each in book.unfinished.values() if each.may_queue]:
            if was_queued_unasked(order) and order.order_id not in self._tried_ms:
                self._tried_ms[order.order_id] = now_ms
                sir = cancel_of(order).model_copy(update={"provenance": _WHY})
                await self.path.submit(Proposal.of(Origin(THE_GATEWAY, "", new_id()), order.client_id, sir))
