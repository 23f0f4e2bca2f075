"""The one way to a broker. Nothing else is given a writer."""

from collections.abc import Callable
from dataclasses import dataclass, field

from brokers.roster import Brokers
from brokers.writer import BrokerWriter
from gateway.errors import Unavailable
from gateway.gtt.terms import for_the_broker
from gateway.journal.records import OutcomeData
from gateway.keys.keyring import Keyring
from gateway.kills.strikes import Strikes
from gateway.live.claims import Hold
from gateway.pipeline.answers import Answer, answer_now
from gateway.pipeline.crowd import Crowd
from gateway.pipeline.decider import Decider
from gateway.pipeline.freshener import Freshener
from gateway.pipeline.gate import Gate, Overtaken
from gateway.pipeline.holder import Holder
from gateway.pipeline.proposal import Allowed, Denied, Held, Proposal
from gateway.pipeline.recorder import Recorder
from gateway.pipeline.second_look import SecondLook
from gateway.pipeline.settler import NOT_SENT, Settler
from gateway.policy.reasons import Reason
from gateway.refusals import Refused, unavailable

DECISIONS_MAX = 3


@dataclass(frozen=True)
class OrderPath:
    keyring: Keyring
    crowd: Crowd
    freshener: Freshener
    decider: Decider
    second_look: SecondLook
    recorder: Recorder
    gate: Gate
    writer: BrokerWriter
    settler: Settler
    brokers: Brokers
    strikes: Strikes
    holder: Holder
    # Each is told of every answer, and must neither wait nor raise.
    onlookers: list[Callable[[Proposal, Answer], None]] = field(default_factory=list)

    async def submit(self, proposal: Proposal) -> Answer:
        try:
            self.keyring.admit(proposal)
            self.crowd.enter(proposal)
            try:
                answer = await self._walk(proposal, DECISIONS_MAX)
            finally:
                self.crowd.leave(proposal)
        except Refused as refusal:
            answer = await self.recorder.deny(proposal, refusal.reasons)
        except Unavailable as failure:
            answer = await self.recorder.deny(proposal, [unavailable(failure)])
        self.conclude(proposal, answer)
        return answer

    def conclude(self, proposal: Proposal, answer: Answer) -> None:
        # An approval's or a strategy's attempts are the gateway's doing, and no sign that the agent has run away.
        if not (proposal.grant or proposal.until_ms or self.crowd.excuses(proposal, answer)):
            self.strikes.judge(proposal.origin.caller, answer)
        for onlooker in self.onlookers:
            onlooker(proposal, answer)

    async def _walk(self, proposal: Proposal, decisions_left: int) -> Answer:
        await self.freshener.freshen(proposal)
        decision = await self.crowd.in_turn(proposal, self.decider.decide)
        if isinstance(decision, Denied):
            decision = await self.second_look.reconsider(proposal, decision)
        if isinstance(decision, Answer):
            return decision
        if isinstance(decision, Hold):
            repeated = await self.holder.repeat(proposal, decision)
            return repeated or await self._walk_again(proposal, decisions_left)
        if isinstance(decision, Held):
            return await self.holder.keep(proposal, decision)
        if isinstance(decision, Denied):
            withdrawn = await self.holder.withdraw(proposal, decision) if proposal.is_cancel else None
            return withdrawn or await self.recorder.deny(proposal, decision.verdict.reasons, decision)

        laps = proposal.laps
        laps.end("reserve")
        try:
            await self.recorder.allow(proposal, decision)
            laps.end("journal")
            await self.gate.admit(proposal, decision)
            laps.end("gate")
        except (Unavailable, Refused) as failure:
            why = failure.reasons[0] if isinstance(failure, Refused) else unavailable(failure)
            answer = await self._not_sent(decision, OutcomeData(NOT_SENT), why)
            if isinstance(failure, Overtaken) and decisions_left > 1:
                return await self._walk_again(proposal, decisions_left)
            return answer

        outcome, wire = await self.writer.send(decision.login, for_the_broker(decision.instruction))
        self.gate.leave(decision)
        laps.end("broker")
        # A request that could not even be worded says nothing about the broker.
        if wire:
            is_answered = outcome.result in ("accepted", "rejected")
            self.brokers.breaker_for(decision.login).record_write(answered=is_answered)
        if outcome.result == "not_sent":
            why = unavailable(
                Unavailable("broker", outcome.error.message if outcome.error else "nothing was sent")
            )
            return await self._not_sent(decision, OutcomeData(outcome, wire), why)
        order = await self.settler.settle(decision.order, decision.request, OutcomeData(outcome, wire))
        laps.end("settle")
        return answer_now(decision.claim, outcome, order)

    async def _walk_again(self, proposal: Proposal, decisions_left: int) -> Answer:
        if decisions_left <= 1:
            raise Unavailable("the decision", "what it rested on kept changing")
        return await self._walk(proposal, decisions_left - 1)

    async def _not_sent(self, allowed: Allowed, ending: OutcomeData, why: Reason) -> Answer:
        ending.reason = why
        await self.settler.settle(allowed.order, allowed.request, ending)
        claim = allowed.claim
        ids = claim.order_id, claim.decision_id, claim.algo_id
        return Answer("denied", *ids, policy_revision=claim.policy_revision, reasons=[ending.reason])
