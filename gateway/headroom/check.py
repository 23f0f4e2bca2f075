"""Asks policy about a request as the order's path would, and then sends, reserves and records nothing."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from brokers.pacing import Pacer
from gateway.errors import Unavailable
from gateway.headroom.largest import largest_passing
from gateway.live.books import LiveBook, Reading
from gateway.market.browsing import Browsing
from gateway.pipeline.answers import INSUFFICIENT_MARGIN, RATE_EXCEEDED, worth_telling
from gateway.pipeline.planner import instrument_of
from gateway.pipeline.proposal import Plan, Proposal
from gateway.policy.reasons import Reason
from gateway.policy.verdict import Verdict
from gateway.refusals import TOO_MANY_TRIES, Refused
from gateway.risk.margin_question import BrokerMargin
from gateway.sir.types import CancelArgs

if TYPE_CHECKING:
    from gateway.wiring.core import Core

CHECKS_PER_SECOND = 10
WAITING_MAX = 20
# These share the account's allowance at the broker with reconciliation.
MARGIN_ASKS_PER_SECOND = 3
MARGIN_GUESSES_MAX = 3

# Neither says anything about size, and both pass in seconds.
_PASSING_SOON = frozenset({RATE_EXCEEDED, "DUPLICATE_ORDER"})


class Check(Struct):
    verdict: str
    reasons: Sequence[Reason]
    warnings: Sequence[Reason] = ()
    # Null for a cancel. An order this large may still wait for approval.
    largest_quantity: int | None = None
    largest_without_approval: int | None = None
    policy_revision: str | None = None


@dataclass(frozen=True)
class _Trial:
    plan: Plan
    verdict: Verdict

    @property
    def objections(self) -> set[str]:
        if self.verdict.word != "deny":
            return set()
        return {reason.code for reason in self.verdict.reasons} - _PASSING_SOON

    @property
    def needs_approval(self) -> bool:
        """A denial, such as for the rate or for a margin that the broker was not asked for, only warns of it."""
        return any(each.code == "APPROVAL_NEEDED" for each in (*self.verdict.reasons, *self.verdict.warnings))

    @property
    def wants_brokers_margin(self) -> bool:
        return self.objections == {INSUFFICIENT_MARGIN} and self.plan.margin_question is not None


@dataclass(frozen=True)
class Checker:
    core: "Core"
    browsing: Browsing
    _checks: Pacer = field(default_factory=lambda: Pacer(CHECKS_PER_SECOND, 1))
    _asks: Pacer = field(default_factory=lambda: Pacer(MARGIN_ASKS_PER_SECOND, 1))
    _waiting: Counter[str] = field(default_factory=Counter)
    _turns: defaultdict[str, asyncio.Lock] = field(default_factory=lambda: defaultdict(asyncio.Lock))

    async def check(self, proposal: Proposal) -> Check:
        client_id = proposal.client_id
        if self._waiting[client_id] >= WAITING_MAX:
            message = f"This client already has {WAITING_MAX} checks waiting. Wait a second."
            raise Refused(TOO_MANY_TRIES.because(message, limit=WAITING_MAX))
        self._waiting[client_id] += 1
        try:
            async with self._turns[client_id]:
                await self._checks.wait_for_turn(client_id)
                return await self._check(proposal)
        finally:
            self._waiting[client_id] -= 1

    async def _check(self, proposal: Proposal) -> Check:
        core = self.core
        try:
            core.keyring.admit(proposal)
        except Refused as refusal:
            return Check("deny", refusal.reasons)
        book = await core.books.current(proposal.client_id)
        key = None if proposal.is_cancel else instrument_of(proposal, book)
        if key and key in core.directory.instruments:
            self.browsing.admit(proposal.client_id, [key])
        await core.path.freshener.freshen(proposal)
        bench = _Bench(core, self._asks, proposal, book, await core.path.decider.read(proposal, book))
        trial = await bench.with_margin(None)
        core.path.decider.require_parts(proposal, trial.plan)
        verdict = trial.verdict
        told = worth_telling(verdict.reasons, margin_unasked=trial.plan.margin_question is not None)
        largest, unheld = await bench.largest(trial)
        return Check(verdict.word, told, verdict.warnings, largest, unheld, verdict.revision)


@dataclass(frozen=True)
class _Bench:
    """Tries one request at several quantities, against one reading of the book."""

    core: "Core"
    asks: Pacer
    proposal: Proposal
    book: LiveBook
    reading: Reading

    async def largest(self, asked: _Trial) -> tuple[int | None, int | None]:
        if self.proposal.is_cancel:
            return None, None
        order = asked.plan.order
        instrument = self.core.marks.instrument(order.line_key[:2]) if order else None
        if order is None or instrument is None or not instrument.lot:
            return 0, 0
        lot, quantity = instrument.lot, order.latest_ticket.quantity

        async def passes_but_for_margin(size: int) -> bool:
            trial = await self._judge(size)
            return not trial.objections or trial.wants_brokers_margin

        ceiling = await largest_passing(passes_but_for_margin, lot, order.filled, quantity)
        largest = ceiling and await self._within_funds(ceiling, lot, order.filled)
        if not asked.objections:
            largest = max(largest, quantity)

        async def needs_no_approval(size: int) -> bool:
            return size <= largest and not (await self._judge(size)).needs_approval

        if not largest or await needs_no_approval(largest):
            return largest, largest
        return largest, await largest_passing(needs_no_approval, lot, order.filled, largest)

    async def with_margin(self, quantity: int | None) -> _Trial:
        trial = await self._judge(quantity)
        question, login = trial.plan.margin_question, trial.plan.login
        if not trial.wants_brokers_margin or question is None or login is None:
            return trial
        await self.asks.wait_for_turn(self.book.client_id)
        return await self._judge(
            quantity, await self.core.path.second_look.margins.ask(login, self.book, question)
        )

    async def _within_funds(self, ceiling: int, lot: int, filled: int) -> int:
        """The broker is asked about a few sizes only, each scaled from the last one's margin."""
        quantity = ceiling
        with suppress(Unavailable):
            for _ in range(MARGIN_GUESSES_MAX):
                trial = await self.with_margin(quantity)
                if not trial.objections:
                    return quantity
                quantity = min(self._affordable(trial, quantity), quantity - 1) // lot * lot
                if quantity <= filled:
                    break

        async def passes(size: int) -> bool:
            return not (await self._judge(size)).objections

        return await largest_passing(passes, lot, filled, ceiling)

    def _affordable(self, trial: _Trial, quantity: int) -> int:
        margin = _decode_margin(trial.plan.facts).margin
        if margin is None or not margin.required or margin.free is None:
            return 0
        return quantity * margin.free // margin.required

    async def _judge(self, quantity: int | None, margin: BrokerMargin | None = None) -> _Trial:
        proposal, sir = self.proposal, self.proposal.sir
        if quantity is not None and not isinstance(sir.args, CancelArgs):
            args = sir.args.model_copy(update={"quantity": quantity})
            proposal = replace(proposal, sir=sir.model_copy(update={"args": args}))
        # A search takes a dozen decisions or more, and orders go first.
        await asyncio.sleep(0)
        plan = self.core.path.decider.planner.plan(proposal, self.book, self.reading, margin)
        return _Trial(plan, await self.core.policy.decide(plan.facts))


class _Margin(Struct):
    required: int | None
    free: int | None


class _MarginFacts(Struct):
    margin: _Margin | None


_decode_margin = msgspec.json.Decoder(_MarginFacts).decode
