"""Moves a held request from one state to the next, and journals the move.

The database comes first, since it settles who won a race. The record to be written is stored with the move, so
that another process writes it if this one dies.
"""

from contextlib import suppress
from dataclasses import dataclass

from audit.record import Entry
from audit.store import JournalDown
from audit.writer import JournalWriter
from gateway.approvals.held import ApprovalState, Event, HeldOrder
from gateway.approvals.queue import Queue
from gateway.approvals.refusals import WITHDRAWN
from gateway.clock import Clock
from gateway.errors import Unavailable
from gateway.ids import new_id
from gateway.journal.records import (
    APPROVAL_EXPIRED,
    APPROVAL_REFUSED,
    APPROVAL_WITHDRAWN,
    Origin,
    staff_entry,
)
from gateway.pipeline.proposal import THE_GATEWAY
from gateway.policy.reasons import Reason

RECORD_WITHIN_MS = 10_000

_KINDS = {"refused": APPROVAL_REFUSED, "expired": APPROVAL_EXPIRED, "withdrawn": APPROVAL_WITHDRAWN}


def gateway_origin() -> Origin:
    return Origin(THE_GATEWAY, "", new_id())


@dataclass(frozen=True)
class States:
    queue: Queue
    journal: JournalWriter
    clock: Clock

    async def end(
        self, held: HeldOrder, state: ApprovalState, why: Reason, origin: Origin | None = None, said: str = ""
    ) -> HeldOrder | None:
        """Refuse, expire or withdraw it. None if someone else has changed it since it was read."""
        event = Event(_KINDS[state], origin or gateway_origin(), said or why.message)
        ended = await self.queue.change(
            held,
            state=state,
            reasons=(why,),
            unrecorded=(*held.unrecorded, event),
            due_ms=self.clock.now_ms() + RECORD_WITHIN_MS,
        )
        if ended:
            # The move stands whether or not the database hears that it has been recorded.
            with suppress(Unavailable):
                await self.record(ended)
        return ended

    async def withdraw(self, held: HeldOrder, origin: Origin, said: str = "") -> HeldOrder | None:
        why = WITHDRAWN.because(f"It was withdrawn by {origin.caller.person or origin.caller.key_id}.")
        return await self.end(held, "withdrawn", why, origin, said)

    async def record(self, held: HeldOrder) -> HeldOrder | None:
        for event in held.unrecorded:
            self.journal.append(self.entry(held, event))
        # While the journal is down they wait in its spool, and nothing is sent ahead of them.
        with suppress(JournalDown):
            await self.journal.flush()
        due_ms = held.due_ms if held.state == "approved" else None
        return await self.queue.change(held, unrecorded=(), due_ms=due_ms)

    def entry(self, held: HeldOrder, event: Event) -> Entry:
        entry = staff_entry(
            event.kind,
            self.clock.now(),
            event.origin,
            event.reason,
            approval_id=held.id,
            client_id=held.client_id,
            order_id=held.order_id,
            fingerprint=held.hold.fingerprint,
        )
        entry.symbol = held.hold.ticket.symbol
        entry.refs.append(held.id)
        return entry
