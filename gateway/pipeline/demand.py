"""How much each key has lately asked for, and what of that is a sign of a runaway."""

import math
from dataclasses import dataclass, field

from gateway.directory.directory import Directory
from gateway.live.books import Books
from gateway.pipeline.proposal import Proposal
from gateway.sir.types import PlaceArgs
from ratelimit.window import venue_of

MEMORY_SECONDS = 5.0
# A basket of this many at once, or two a second for ever.
QUIET_REQUESTS = 10
UNREGISTERED_PER_SECOND = 10


@dataclass(frozen=True)
class Demand:
    directory: Directory
    books: Books
    # By key: its requests, each fading with age, and when they were last counted.
    counts: dict[str, tuple[float, float]] = field(default_factory=dict)

    def note(self, proposal: Proposal, now: float) -> None:
        self.counts[proposal.origin.caller.key_id] = self._count(proposal, now) + 1, now

    def is_quiet(self, proposal: Proposal, now: float) -> bool:
        return int(self._count(proposal, now)) <= QUIET_REQUESTS

    def times_its_rate(self, proposal: Proposal, now: float) -> float:
        """How fast its key is asking, over how fast it may send."""
        return self._count(proposal, now) / MEMORY_SECONDS / self._permitted_per_second(proposal)

    def _count(self, proposal: Proposal, now: float) -> float:
        count, counted_at = self.counts.get(proposal.origin.caller.key_id, (0, now))
        return count * math.exp((counted_at - now) / MEMORY_SECONDS)

    def _permitted_per_second(self, proposal: Proposal) -> int:
        args, algo_id = proposal.sir.args, proposal.sir.algo_id
        if isinstance(args, PlaceArgs):
            exchange = args.exchange
        elif order := self.books.of(proposal.client_id).orders.get(args.order_id):
            exchange, algo_id = order.ticket.exchange, algo_id or order.algo_id
        else:
            return UNREGISTERED_PER_SECOND
        algo = self.directory.algos.get((venue_of(exchange), algo_id or ""))
        return (
            algo.orders_per_second if algo and proposal.client_id in algo.clients else UNREGISTERED_PER_SECOND
        )
