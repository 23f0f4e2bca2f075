"""A person cancels one working order: the account's owner, or risk staff."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from audit.writer import JournalWriter
from gateway.book.rows import Order
from gateway.clock import Clock
from gateway.errors import Unavailable
from gateway.journal.access import needing_journal
from gateway.journal.records import Origin, staff_entry
from gateway.kills.sweeper import cancel_of
from gateway.live.books import Books
from gateway.pipeline.answers import Answer
from gateway.pipeline.path import OrderPath
from gateway.pipeline.proposal import Proposal
from gateway.policy.reasons import Reason
from gateway.refusals import CONFLICT, HTTP_STATUS, Refused

CANCEL_ASKED = "cancel_asked"
CONFIRM_SECONDS_MAX = 3.0
# A cancel that the broker's book has not borne out for this long may have been lost, so another is sent.
REPEAT_AFTER_MS = 5_000


class Cancelled(NamedTuple):
    # Still working if the broker's book has yet to confirm the cancel.
    order: Order
    # None if nothing had to be sent.
    decision_id: str | None


@dataclass(frozen=True)
class StaffCancel:
    path: OrderPath
    books: Books
    journal: JournalWriter
    clock: Clock

    async def run(self, origin: Origin, order: Order, reason: str) -> Cancelled:
        """`order` is one that the caller may see, as just read. Raises `Refused` if it has ended otherwise."""
        decision_id = None
        if order.is_open:
            if not self._is_being_cancelled(order):
                decision_id = (await self._send(origin, order, reason)).decision_id
            order = await self._once_ended(order)
        if not order.is_open and order.state != "cancelled":
            message = f"The order was not cancelled: it had already ended as {order.state.replace('_', ' ')}."
            raise Refused(CONFLICT.because(message, order.state))
        return Cancelled(order, decision_id)

    def _is_being_cancelled(self, order: Order) -> bool:
        since_ms = self.clock.now_ms() - REPEAT_AFTER_MS
        return any(each.op == "CANCEL_ORDER" and each.at_ms > since_ms for each in order.requests)

    async def _send(self, origin: Origin, order: Order, reason: str) -> Answer:
        whose = {"client_id": order.client_id, "order_id": order.order_id}
        with needing_journal():
            await self.journal.write(staff_entry(CANCEL_ASKED, self.clock.now(), origin, reason, **whose))
        # People who saw the same row share a key, and so one cancel. No agent can take it, as it is not ASCII.
        key = f"cancel \N{MIDDLE DOT} {order.order_id} {order.generation} {order.version}"
        # On a cancel, this flag only admits a caller who is not an agent. Neither policy nor the journal sees it.
        proposal = Proposal.of(origin, order.client_id, cancel_of(order), key, staff_cancel=True)
        answer = await self.path.submit(proposal)
        # Another's cancel or a fill may have got there first, and then the order's state is the better answer.
        if answer.status in ("denied", "rejected") and self._latest(order).is_open:
            raise Refused(*(_as_refusal(answer, each) for each in answer.reasons))
        return answer

    async def _once_ended(self, order: Order) -> Order:
        with suppress(TimeoutError, Unavailable):
            async with asyncio.timeout(CONFIRM_SECONDS_MAX):
                while self._latest(order).is_open:
                    await asyncio.sleep(0.05)
                    await self.books.current(order.client_id)
        return self._latest(order)

    def _latest(self, order: Order) -> Order:
        return self.books.of(order.client_id).orders.get(order.order_id, order)


def _as_refusal(answer: Answer, reason: Reason) -> Reason:
    if answer.status == "denied" and reason.code in HTTP_STATUS:
        return reason
    return CONFLICT.because(f"The cancel was {answer.status}. {reason.message}", reason.code)
