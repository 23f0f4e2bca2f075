"""Facts, policy and the reserve, as one step that starts again if another process gets in between."""

import time
from dataclasses import dataclass
from typing import TypeAlias

from audit.query import JournalReader
from audit.writer import JournalWriter
from brokers.model import Instruction
from brokers.roster import Brokers
from gateway.directory.directory import Directory
from gateway.errors import Unavailable
from gateway.ids import new_id
from gateway.journal.history import recorded_order
from gateway.live.books import CONTENDED, RACES_MAX, Books, LiveBook, Reading, Reservation
from gateway.live.claims import Claim, Hold
from gateway.live.shares import whole_rupees
from gateway.pipeline.answers import Answer, answer_now
from gateway.pipeline.planner import ALLOW_LIFE_MS, Planner
from gateway.pipeline.proposal import Allowed, Denied, Grant, Held, Plan, Proposal
from gateway.pipeline.settler import Settler
from gateway.policy.verdict import Verdict
from gateway.refusals import CONFLICT, KEY_REUSED, TOO_MANY_TRIES, Refused
from gateway.risk.margin_question import BrokerMargin
from gateway.rules.active_policy import ActivePolicy
from ratelimit.window import WINDOW_MS, slot_for

# A hold takes no rate slot, so this is what stops a loop of them.
RECENT_HOLDS_MAX = 50

# An `Answer` or a `Hold` means that the key was used before.
Decision: TypeAlias = Allowed | Held | Denied | Answer | Hold


@dataclass(frozen=True)
class Decider:
    books: Books
    planner: Planner
    engine: ActivePolicy
    settler: Settler
    directory: Directory
    journal: JournalWriter
    archive: JournalReader
    brokers: Brokers

    async def decide(
        self, proposal: Proposal, margin: BrokerMargin | None = None, *, is_second_look: bool = False
    ) -> Decision:
        """Raises `Refused` or `Unavailable`."""
        book = self.books.of(proposal.client_id)
        async with book.turn:
            proposal.laps.end("turn")
            for _ in range(RACES_MAX):
                send_by = time.monotonic() + ALLOW_LIFE_MS / 1000
                reading = await self.read(proposal, book)
                if reading.claim:
                    break
                if reading.hold and not proposal.grant:
                    return reading.hold
                _require_timely(proposal, reading)
                plan = self.planner.plan(proposal, book, reading, margin)
                self.require_parts(proposal, plan)
                proposal.laps.end("facts")
                verdict = await self.engine.decide(plan.facts)
                proposal.laps.end("policy")
                if not verdict.allow:
                    # With a fill unread it may yet prove an exit, which waits for no one.
                    if not verdict.hold or (plan.awaits_fill and not is_second_look):
                        return Denied(plan, verdict)
                    held = Held(plan, verdict, hold_of(proposal, plan, reading))
                    if await self.books.hold(plan.order.generation if plan.order else 0, reading, held.hold):
                        return held
                    continue
                if proposal.square_off and plan.adds_risk:
                    raise Refused(
                        CONFLICT.because("The position changed, and this order would no longer close it.")
                    )
                allowed = _allowed(proposal, plan, verdict, send_by)
                if plan.adds_risk and (problem := self.brokers.breaker_for(allowed.login).admit()):
                    raise Unavailable("broker", problem)
                if await self._reserve(proposal, book, reading, allowed):
                    return allowed
            else:
                raise Unavailable("redis", CONTENDED)
        return await self._repeat_answer(proposal, book, reading, reading.claim)

    async def read(self, proposal: Proposal, book: LiveBook) -> Reading:
        for sibling in () if proposal.is_cancel else self.directory.siblings.get(book.client_id, ()):
            await self.books.read(self.books.of(sibling), is_call=True)
        spans = "" if proposal.is_cancel else self.planner.terms.of(book.client_id).spans
        while True:
            underlying = self.planner.underlying_of(proposal, book)
            reading = await self.books.read(book, proposal.key_digest, underlying, spans, is_call=True)
            # A modify's order, and so its underlying, may have become known only with this read.
            if underlying == self.planner.underlying_of(proposal, book):
                if proposal.grant and not reading.claim:
                    _require_in_force(proposal.grant, reading)
                return reading

    def require_parts(self, proposal: Proposal, plan: Plan) -> None:
        if proposal.closes_only and plan.adds_risk:
            raise Refused(
                CONFLICT.because("This order would not only close a position, or would strip a hedge.")
            )
        # A kill's own cancels rest on no caller's identity, so they go on while the database is down.
        if not (proposal.kill_id and proposal.is_cancel):
            self.directory.require_fresh()
        if self.journal.problem:
            raise Unavailable("journal", self.journal.problem)
        if plan.adds_risk and plan.login and (problem := self.brokers.breaker_for(plan.login).problem):
            raise Unavailable("broker", problem)

    async def _reserve(self, proposal: Proposal, book: LiveBook, reading: Reading, allowed: Allowed) -> bool:
        if proposal.as_leg:
            raise Unavailable("policy", "a strategy's whole size is judged, and never sent")
        order, request = allowed.order, allowed.request
        slot = slot_for(order.ticket.exchange, request.id, request.flow)
        # Settling shortens this. It stands only if the process dies with the request out.
        free_at_ms = request.deadline_ms + self.settler.flight_ms + WINDOW_MS
        underlying, exposure = allowed.plan.share
        claim, siblings = allowed.claim, allowed.plan.siblings
        kept_ms = self.planner.terms.of(book.client_id).kept_ms
        wanted = Reservation(
            order, claim, slot, free_at_ms, underlying, whole_rupees(exposure), siblings, kept_ms
        )
        try:
            return await self.books.reserve(book, reading, wanted)
        except Unavailable:
            self.settler.take_back(order, request)
            raise

    async def _repeat_answer(
        self, proposal: Proposal, book: LiveBook, reading: Reading, claim: Claim
    ) -> Answer:
        if claim.fingerprint != proposal.fingerprint:
            message = f"This key was used for another request, in decision {claim.decision_id}."
            raise Refused(KEY_REUSED.because(message, claim.decision_id))
        if proposal.origin.caller.role != "system":
            self.directory.require_fresh()
        order = book.orders.get(claim.order_id) or await recorded_order(self.archive, claim.order_id)
        if order and order.state == "not_sent":
            # Only absence from the broker's book says so, and that is too little to send under this key again.
            message = f"This key's order, {claim.order_id}, was found never to have been placed."
            raise Refused(KEY_REUSED.because(message, claim.decision_id))
        answer = answer_now(claim, reading.outcome, order)
        answer.approval_id = reading.hold.approval_id if reading.hold else None
        return answer


def _require_timely(proposal: Proposal, reading: Reading) -> None:
    if 0 < proposal.until_ms < reading.now_ms:
        raise Unavailable("the strategy", "this attempt to send its order took too long")


def _require_in_force(grant: Grant, reading: Reading) -> None:
    if reading.hold is None or reading.hold.approval_id != grant.hold.approval_id:
        raise Refused(KEY_REUSED.because("The held request no longer has its key."))
    if reading.now_ms > grant.until_ms:
        raise Unavailable("the approval", "this attempt to send it took too long")


def hold_of(proposal: Proposal, plan: Plan, reading: Reading) -> Hold:
    order = plan.order
    if order is None or proposal.grant:
        raise Unavailable("policy", "it held a request that has no order, or is already approved")
    if sum(hold.op != "CANCEL_ORDER" for hold in reading.recent_holds) >= RECENT_HOLDS_MAX:
        message = f"This client has had {RECENT_HOLDS_MAX} requests held within 5 seconds. Wait 5 seconds."
        raise Refused(TOO_MANY_TRIES.because(message, limit=RECENT_HOLDS_MAX))
    request = order.requests[-1]
    key = proposal.client_id, proposal.key_digest, proposal.fingerprint
    at_market = order.at_market and request.ticket is None
    return Hold(new_id(), *key, request.op, order.order_id, order.latest_ticket, at_market, request.at_ms)


def _allowed(proposal: Proposal, plan: Plan, verdict: Verdict, send_by: float) -> Allowed:
    order = plan.order
    if order is None or plan.login is None or not plan.algo_id:
        raise Unavailable("policy", "it allowed a request that has no order, broker session or algo ID")
    request = order.requests[-1]
    ticket = request.ticket or order.ticket
    instruction = Instruction(
        request.op,
        ticket,
        order.tag,
        plan.algo_id,
        order.broker_order_id,
        plan.algo_name,
        order.is_exit,
        last_price=plan.last_price,
    )
    claim = Claim.of(
        proposal.fingerprint, request.id, order.order_id, instruction, verdict.revision, verdict.warnings
    )
    return Allowed(plan, verdict, order, request, instruction, claim, plan.login, send_by)
