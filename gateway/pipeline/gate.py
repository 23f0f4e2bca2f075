"""The last check before the wire."""

import time
from dataclasses import dataclass, field

import msgspec

from gateway.directory.directory import Directory
from gateway.errors import Unavailable
from gateway.keys.keyring import Keyring
from gateway.live.kill_log import KillLog, KillNews, Passenger
from gateway.live.store import Script, Store
from gateway.pipeline.planner import ALLOW_LIFE_MS, scopes_for
from gateway.pipeline.proposal import Allowed, Proposal
from killswitch.board import Board

_GATE: Script[KillNews | None] = Script("gate", KillNews | None)  # type: ignore[arg-type]
_encode = msgspec.json.Encoder().encode


class Overtaken(Unavailable):
    """A kill was engaged after the decision. Only policy can say whether the request may still go."""

    def __init__(self) -> None:
        super().__init__("the decision", "a kill switch was engaged after it was made")


@dataclass(frozen=True)
class Gate:
    store: Store
    kill_log: KillLog
    board: Board
    directory: Directory
    keyring: Keyring
    # This process's own, for when Redis cannot list everyone's.
    in_flight: dict[str, Passenger] = field(default_factory=dict)

    async def admit(self, proposal: Proposal, allowed: Allowed) -> None:
        """Returns only if the request may be sent this instant. Raises `Unavailable` or `Refused` otherwise."""
        order, request, algo_id = allowed.order, allowed.request, allowed.plan.algo_id
        if order.generation != self.store.generation:
            raise Unavailable("redis", "its state was rebuilt after the decision")
        who = order.client_id, proposal.origin.caller.key_id, algo_id
        passenger = Passenger(
            request.id, request.op, order.order_id, *who, order.ticket.exchange, order.ticket.symbol
        )
        news = await self.store.run(
            _GATE, request.id, request.deadline_ms, _encode(passenger), self.kill_log.seen
        )
        if news is None or time.monotonic() > allowed.send_by:
            raise Unavailable("the decision", f"it took more than {ALLOW_LIFE_MS} ms to record")
        self.kill_log.take(news)
        # The key may have been revoked while the request waited for its turn.
        self.keyring.admit(proposal)
        if not proposal.is_cancel:
            # A kill that Redis never got reaches this process through the database.
            self.directory.require_fresh()
            kills = self.board.covering(scopes_for(proposal, order, algo_id))
            if any(kill.id not in allowed.plan.kill_ids for kill in kills):
                raise Overtaken
        self.in_flight[request.id] = passenger

    def leave(self, allowed: Allowed) -> None:
        self.in_flight.pop(allowed.request.id, None)
