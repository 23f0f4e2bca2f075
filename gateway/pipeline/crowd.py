"""Which requests enter the path when there are too many, and in what order they are decided."""

import time
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import TypeVar

from gateway.errors import Unavailable
from gateway.pipeline.answers import RATE_EXCEEDED, Answer
from gateway.pipeline.demand import Demand
from gateway.pipeline.proposal import Proposal
from gateway.pipeline.seats import Seats
from gateway.pipeline.triage import Triage, Urgency
from gateway.refusals import OVERLOADED, Refused

# These count the requests that wait for a broker too, which cost memory and little else.
INSIDE_MAX = 4_000
INSIDE_PER_CLIENT_MAX = 1_000
URGENT_PER_CLIENT_MAX = 2 * INSIDE_PER_CLIENT_MAX
# By then its sender has probably given up.
WAIT_SECONDS_MAX = 10
# A sound program repeats a refused order, as Pehra's own client does.
TRIES_PER_ORDER = 4
# A late reply keeps its rate slot for a second more.
AFTERMATH_SECONDS = 2.0

_BEHIND = OVERLOADED.because(
    "More new orders are waiting, in all or for this client, than can be decided soon."
)
_WAITED = OVERLOADED.because(
    f"It waited over {WAIT_SECONDS_MAX} seconds to be decided.", limit=WAIT_SECONDS_MAX
)
_FULL = OVERLOADED.because(f"{INSIDE_MAX} requests are already waiting.", limit=INSIDE_MAX)

Decision = TypeVar("Decision")


class Crowd:
    def __init__(self, triage: Triage, demand: Demand, now: Callable[[], float] = time.monotonic) -> None:
        self.total = 0
        self.takes_only_exits = False
        self.is_closed = False
        self.entered_at = float("-inf")
        self.seats = Seats()
        self._triage = triage
        self._demand = demand
        self._now = now
        # Cancels are counted apart, so that a flood of orders cannot shut them out.
        self._by_client: Counter[tuple[str, bool]] = Counter()

    def enter(self, proposal: Proposal) -> None:
        if (self.is_closed or self.takes_only_exits) and not self._may_still_enter(proposal):
            raise Unavailable("this process", "it is stopping")
        self.entered_at = self._now()
        if not proposal.until_ms:
            self._demand.note(proposal, self.entered_at)
        group = proposal.client_id, proposal.is_cancel
        own = self._by_client[group]
        if own >= INSIDE_PER_CLIENT_MAX or self.total >= INSIDE_MAX:
            _require_place(self._triage.guess(proposal), own)
        self._by_client[group] = own + 1
        self.total += 1

    def leave(self, proposal: Proposal) -> None:
        self._by_client[proposal.client_id, proposal.is_cancel] -= 1
        self.total -= 1

    async def in_turn(
        self, proposal: Proposal, decide: Callable[[Proposal], Awaitable[Decision]]
    ) -> Decision:
        """Raises `Refused` at once for a new order that would wait too long."""
        client_id, urgency, now = proposal.client_id, self._triage.guess(proposal), self._now()
        if urgency is Urgency.NEW and not self._has_room(proposal, now):
            urgency = await self._triage.guess_afresh(proposal, now)
            if urgency is Urgency.NEW:
                raise Refused(_BEHIND)
        await self.seats.take(client_id, urgency, now)
        seated_at = self._now()
        try:
            if urgency is Urgency.NEW and seated_at - now > WAIT_SECONDS_MAX:
                raise Refused(_WAITED)
            return await decide(proposal)
        finally:
            now = self._now()
            self.seats.note_decision(now - seated_at)
            self.seats.give_up(client_id, urgency, now)

    def excuses(self, proposal: Proposal, answer: Answer) -> bool:
        """Whether the gateway's own load explains this denial, so that it is no sign of a runaway."""
        if not answer.reasons:
            return False
        codes, now = {reason.code for reason in answer.reasons}, self._now()
        if codes == {OVERLOADED.code}:
            return self._demand.times_its_rate(proposal, now) <= TRIES_PER_ORDER
        was_behind = now - self.seats.full_at < AFTERMATH_SECONDS
        return was_behind and codes == {RATE_EXCEEDED} and self._demand.times_its_rate(proposal, now) <= 1

    def _may_still_enter(self, proposal: Proposal) -> bool:
        if proposal.is_cancel or proposal.square_off:
            return True
        return not self.is_closed and (proposal.closes_only or self._triage.guess(proposal) is Urgency.EXIT)

    def _has_room(self, proposal: Proposal, now: float) -> bool:
        seats, client_id = self.seats, proposal.client_id
        return seats.has_room(client_id, now) or (
            self._demand.is_quiet(proposal, now) and seats.makes_room(client_id)
        )


def _require_place(urgency: Urgency, own: int) -> None:
    """For when the path is full, or the client's part of it."""
    if urgency is Urgency.DUTY:
        return
    limit = URGENT_PER_CLIENT_MAX if urgency <= Urgency.EXIT else INSIDE_PER_CLIENT_MAX
    if own >= limit:
        raise Refused(OVERLOADED.because(f"This client already has {limit} requests waiting.", limit=limit))
    if urgency is Urgency.NEW:
        raise Refused(_FULL)
