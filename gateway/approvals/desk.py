"""What people do with held requests: see, approve, refuse and withdraw them."""

from contextlib import suppress
from dataclasses import dataclass

from gateway.approvals.courier import LEASE_MS, Courier
from gateway.approvals.held import ApprovalState, Event, HeldOrder
from gateway.approvals.refusals import REFUSED
from gateway.approvals.states import States
from gateway.approvals.views import ApprovalView
from gateway.errors import Unavailable
from gateway.journal.records import APPROVAL_GRANTED, Approval, Origin
from gateway.market.quotes import Quotes
from gateway.market.waiting import until_quoted
from gateway.pipeline.answers import Answer
from gateway.refusals import CONFLICT, NOT_FOUND, SECOND_PERSON_NEEDED, Refused

QUOTE_WAIT_SECONDS = 1.0


@dataclass(frozen=True)
class ApprovalDesk:
    """Its callers have checked the role. It checks whose request it is, and who is asking."""

    states: States
    courier: Courier
    quotes: Quotes
    quote_age_ms: int

    async def page(
        self, client_id: str | None, state: ApprovalState | None, before: str | None, size: int
    ) -> list[ApprovalView]:
        return await self._views(await self.states.queue.page(client_id, state, before, size))

    async def show(self, origin: Origin, approval_id: str) -> ApprovalView:
        return (await self._views([await self._find(origin, approval_id)]))[0]

    async def approve(
        self, origin: Origin, approval_id: str, reason: str = "", fingerprint: str | None = None
    ) -> tuple[ApprovalView, Answer | None]:
        """Also gives the fresh decision's answer, if one was made."""
        held = await self._find_waiting(origin, approval_id)
        _require_another_person(origin, held)
        if fingerprint not in (None, held.hold.fingerprint):
            raise Refused(CONFLICT.because("The held request does not have this fingerprint.", "fingerprint"))
        if problem := self.states.journal.problem:
            raise Unavailable("journal", problem)
        is_killed = await self.courier.is_killed(held)
        now_ms, approved = self.states.clock.now_ms(), None
        if not is_killed and held.state_at(now_ms) == "waiting":
            approved = await self.states.queue.change(
                held,
                state="approved",
                approval=Approval(held.id, origin.caller.person, now_ms),
                unrecorded=(Event(APPROVAL_GRANTED, origin, reason),),
                due_ms=now_ms + LEASE_MS,
            )
        held = await self._changed(origin, approval_id, approved)
        answer = None
        # The approval stands from here on, so a failure must not be answered as if nothing would be sent.
        with suppress(Unavailable):
            answer = await self.courier.send(held)
            held = await self._find(origin, approval_id)
        return self._view(held), answer

    async def refuse(self, origin: Origin, approval_id: str, reason: str) -> ApprovalView:
        held = await self._find_waiting(origin, approval_id)
        why = REFUSED.because(f"It was refused by {origin.caller.person or origin.caller.key_id}: {reason}")
        ended = await self.states.end(held, "refused", why, origin, reason)
        return self._view(await self._changed(origin, approval_id, ended))

    async def withdraw(self, origin: Origin, approval_id: str, reason: str = "") -> ApprovalView:
        ended = await self.states.withdraw(await self._find_waiting(origin, approval_id), origin, reason)
        return self._view(await self._changed(origin, approval_id, ended))

    async def _find(self, origin: Origin, approval_id: str) -> HeldOrder:
        held = await self.states.queue.get(approval_id)
        if held is None or origin.caller.client_id not in (None, held.client_id):
            raise Refused(NOT_FOUND.because("No approval that this token may see has this ID."))
        return held

    async def _find_waiting(self, origin: Origin, approval_id: str) -> HeldOrder:
        held = await self._find(origin, approval_id)
        if held.state_at(self.states.clock.now_ms()) != "waiting":
            raise self._no_longer_waiting(held)
        return held

    async def _changed(self, origin: Origin, approval_id: str, after: HeldOrder | None) -> HeldOrder:
        if after is None:
            raise self._no_longer_waiting(await self._find(origin, approval_id))
        return after

    def _no_longer_waiting(self, held: HeldOrder) -> Refused:
        now_ms = self.states.clock.now_ms()
        state, why = held.state_at(now_ms), (each.message for each in held.reasons_at(now_ms))
        return Refused(
            CONFLICT.because(" ".join([f"It is no longer waiting: its state is {state}.", *why]), state)
        )

    async def _views(self, found: list[HeldOrder]) -> list[ApprovalView]:
        tickets = (each.hold.ticket for each in found if each.state == "waiting")
        keys = {(ticket.exchange, ticket.symbol) for ticket in tickets}
        await until_quoted(self.quotes, keys, self.states.clock, self.quote_age_ms, QUOTE_WAIT_SECONDS)
        return list(map(self._view, found))

    def _view(self, held: HeldOrder) -> ApprovalView:
        return ApprovalView.of(held, self._price_now(held), self.states.clock.now_ms())

    def _price_now(self, held: HeldOrder) -> int:
        tick = self.quotes.ticks.get((held.hold.ticket.exchange, held.hold.ticket.symbol))
        return tick.last if tick and self.states.clock.now_ms() - tick.received_ms <= self.quote_age_ms else 0


def _require_another_person(origin: Origin, held: HeldOrder) -> None:
    """Also on an install that is declared single-user, where the proposer is the agent."""
    approver, proposer = origin.caller, held.origin.caller
    if not approver.person:
        raise Refused(SECOND_PERSON_NEEDED.because("Only a person who has signed in can approve an order."))
    if approver.person == proposer.person or approver.key_id == proposer.key_id:
        raise Refused(SECOND_PERSON_NEEDED.because("Whoever proposed an order cannot approve it."))
