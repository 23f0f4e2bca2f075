"""Writes decisions to the journal."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from msgspec import Raw

from audit.record import Entry, without_tokens
from audit.writer import JournalWriter
from gateway.clock import Clock
from gateway.ids import new_id
from gateway.journal.access import needing_journal
from gateway.journal.records import DECISION, VETTED, DecisionData, Origin, Unparsed, WholeData, about
from gateway.pipeline.allowance import DenialBrake
from gateway.pipeline.answers import Answer, worth_telling
from gateway.pipeline.proposal import Allowed, Denied, Held, Proposal
from gateway.pipeline.whole_decider import Judged, order_of
from gateway.policy.reasons import Reason
from gateway.sir.parse import meaning_of
from gateway.sir.types import PlaceArgs

UNPARSED_BYTES_KEPT = 2_048


@dataclass(frozen=True)
class Recorder:
    journal: JournalWriter
    clock: Clock
    # Each is told of every request that never became a proposal.
    onlookers: list[Callable[[Origin, Answer], None]] = field(default_factory=list)
    brake: DenialBrake = field(default_factory=DenialBrake)

    async def allow(self, proposal: Proposal, allowed: Allowed) -> None:
        """Returns only once the record is durable."""
        data = _data(proposal, (), allowed)
        data.fingerprint, data.instruction, data.row = (
            proposal.fingerprint,
            allowed.instruction,
            allowed.order,
        )
        refs = proposal.key, proposal.origin.trace_id, data.approval.id if data.approval else ""
        entry = about(allowed.order, DECISION, self.clock.now(), data, *refs, decision_id=allowed.request.id)
        entry.verdict, entry.algo_id, entry.strategy_id = (
            "allow",
            allowed.plan.algo_id,
            proposal.strategy_id,
        )
        # Kept even if the journal has just failed, since the caller is given this decision's ID either way.
        self.journal.append(entry)
        with needing_journal():
            await self.journal.flush()

    async def hold(self, proposal: Proposal, held: Held, expires_at_ms: int) -> None:
        """Returns only once the record is durable."""
        hold, data = held.hold, _data(proposal, held.verdict.reasons, held)
        data.fingerprint, data.approval_id, data.expires_at_ms = (
            hold.fingerprint,
            hold.approval_id,
            expires_at_ms,
        )
        entry = self._denial(data, proposal.client_id)
        entry.verdict, entry.decision_id, entry.order_id = "hold", held.plan.decision_id, hold.order_id
        entry.symbol, entry.algo_id, entry.strategy_id = (
            hold.ticket.symbol,
            held.plan.algo_id,
            proposal.strategy_id,
        )
        entry.refs.append(hold.approval_id)
        with needing_journal():
            await self.journal.write(entry)

    async def vetted(self, legs: Sequence[Judged]) -> None:
        """Returns only once the records are durable. They hold no row and no instruction, as nothing may be sent."""
        for leg in legs:
            proposal, plan, _ = leg
            entry = self._denial(_data(proposal, (), leg), proposal.client_id)
            entry.verdict, entry.decision_id, entry.order_id = VETTED, plan.decision_id, proposal.key
            entry.symbol, entry.algo_id = order_of(plan).ticket.symbol, plan.algo_id
            entry.strategy_id = proposal.strategy_id
            entry.refs += [proposal.grant.approval.id] if proposal.grant else []
            self.journal.append(entry)
        with needing_journal():
            await self.journal.flush()

    async def deny(
        self, proposal: Proposal, reasons: Sequence[Reason], denied: Denied | None = None
    ) -> Answer:
        entry = self._denial(_data(proposal, reasons, denied), proposal.client_id)
        entry.strategy_id, entry.algo_id = proposal.strategy_id, proposal.sir.algo_id or ""
        args = proposal.sir.args
        if isinstance(args, PlaceArgs):
            entry.symbol = args.symbol
        else:
            entry.order_id = args.order_id
        if proposal.as_leg:
            entry.order_id = proposal.as_leg.whole.id
        if proposal.grant:
            entry.order_id = proposal.grant.hold.order_id
            entry.refs.append(proposal.grant.approval.id)
        if denied:
            plan = denied.plan
            entry.decision_id, entry.algo_id = plan.decision_id, plan.algo_id
            entry.symbol = plan.order.ticket.symbol if plan.order else ""
        return await self._record_denial(entry, margin_unasked=bool(denied and denied.plan.margin_question))

    async def deny_unparsed(self, origin: Origin, key: str, body: bytes, reasons: Sequence[Reason]) -> Answer:
        start = without_tokens(body)[:UNPARSED_BYTES_KEPT].decode(errors="replace")
        data = DecisionData(
            origin, key, tuple(reasons), unparsed=Unparsed(start, hashlib.sha256(body).hexdigest())
        )
        answer = await self._record_denial(self._denial(data, origin.caller.client_id or ""))
        for onlooker in self.onlookers:
            onlooker(origin, answer)
        return answer

    def _denial(self, data: DecisionData, client_id: str) -> Entry:
        return Entry(
            DECISION,
            self.clock.now(),
            data,
            client_id=client_id,
            decision_id=new_id(),
            verdict="deny",
            codes=list(dict.fromkeys(reason.code for reason in data.reasons)),
            refs=[ref for ref in (data.idempotency_key, data.origin.trace_id) if ref],
        )

    async def _record_denial(self, entry: Entry, *, margin_unasked: bool = False) -> Answer:
        await self.journal.write_or_spool(entry, self.brake.pause_for(entry.data.origin.caller))
        return Answer(
            "denied",
            order_id=entry.order_id or None,
            decision_id=entry.decision_id,
            algo_id=entry.algo_id or None,
            policy_revision=entry.data.policy_revision,
            reasons=worth_telling(entry.data.reasons, margin_unasked=margin_unasked),
            warnings=entry.data.warnings,
        )


def _data(
    proposal: Proposal, reasons: Sequence[Reason], judged: Allowed | Held | Denied | Judged | None
) -> DecisionData:
    provenance = proposal.sir.provenance
    data = DecisionData(proposal.origin, proposal.key, tuple(reasons), proposal.sir.op, Raw(proposal.meaning))
    if provenance:
        data.provenance = provenance.model_dump(exclude_none=True)
    if proposal.grant:
        data.approval = proposal.grant.approval
    if proposal.as_leg:
        whole = proposal.as_leg.whole
        data.whole = WholeData(whole.manner, [Raw(meaning_of(leg)) for leg in whole.legs])
    if judged:
        verdict = judged.verdict
        data.warnings = verdict.warnings
        data.input, data.policy_revision, data.skipped = (
            Raw(judged.plan.facts),
            verdict.revision,
            verdict.skipped,
        )
    return data
