"""Bounds on how many requests may be inside the path at once."""

from collections import Counter

from gateway.pipeline.proposal import Proposal
from gateway.refusals import OVERLOADED, Refused

INSIDE_MAX = 4_000
INSIDE_PER_CLIENT_MAX = 1_000


class Crowd:
    """Cancels are counted apart and have no overall bound, so a flood of orders cannot shut them out."""

    def __init__(self) -> None:
        self.total = 0
        self._by_client: Counter[tuple[str, bool]] = Counter()

    def enter(self, proposal: Proposal) -> None:
        group = proposal.client_id, proposal.is_cancel
        if self._by_client[group] >= INSIDE_PER_CLIENT_MAX:
            message = f"This client already has {INSIDE_PER_CLIENT_MAX} requests waiting."
            raise Refused(OVERLOADED.because(message, limit=INSIDE_PER_CLIENT_MAX))
        if self.total >= INSIDE_MAX and not proposal.is_cancel:
            raise Refused(OVERLOADED.because(f"{INSIDE_MAX} requests are already waiting.", limit=INSIDE_MAX))
        self._by_client[group] += 1
        self.total += 1

    def leave(self, proposal: Proposal) -> None:
        self._by_client[proposal.client_id, proposal.is_cancel] -= 1
        self.total -= 1
