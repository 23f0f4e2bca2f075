"""Some denials stand only for want of a moment's wait, or of one more fact. Policy then decides again."""

from dataclasses import dataclass

from gateway.live.books import Books
from gateway.pipeline.answers import INSUFFICIENT_MARGIN, RATE_EXCEEDED
from gateway.pipeline.cancel_queue import CancelQueue
from gateway.pipeline.decider import Decider, Decision
from gateway.pipeline.proposal import Denied, Proposal
from gateway.reconcile.reconciler import Reconciler
from gateway.risk.margin import MarginDesk

SELF_TRADE = "SELF_TRADE"
# The broker is asked again only if a racing order took the hedge that its figure counted on.
MARGIN_ASKS_MAX = 4


@dataclass(frozen=True)
class SecondLook:
    decider: Decider
    cancel_queue: CancelQueue
    reconciler: Reconciler
    margins: MarginDesk
    books: Books

    async def reconsider(self, proposal: Proposal, denied: Denied) -> Decision:
        if proposal.is_cancel:
            if denied.codes != {RATE_EXCEEDED}:
                return denied
            return await self.cancel_queue.wait(denied, lambda: self.decider.decide(proposal))

        decision: Decision = denied
        if RATE_EXCEEDED not in denied.codes and (denied.plan.awaits_fill or denied.codes == {SELF_TRADE}):
            # An exit sent right behind its entry is not an exit until that fill has been read.
            await self.reconciler.catch_up(proposal.client_id, *denied.plan.siblings)
            decision = await self.decider.decide(proposal, is_second_look=True)
        for _ in range(MARGIN_ASKS_MAX):
            if not isinstance(decision, Denied) or decision.codes != {INSUFFICIENT_MARGIN}:
                break
            question, login = decision.plan.margin_question, decision.plan.login
            if question is None or login is None:
                break
            asked = await self.margins.ask(login, self.books.of(proposal.client_id), question)
            decision = await self.decider.decide(proposal, asked, is_second_look=True)
        return decision
