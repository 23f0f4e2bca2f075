"""Which kills concern a caller, and what a kill would do if it were engaged now."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

from gateway.directory.people import Caller
from gateway.keys.keyring import Keyring
from gateway.kills.progress import Progress, Reporter
from gateway.overview.shared import Recent
from killswitch.board import Board
from killswitch.switch import Kill


class Survey(NamedTuple):
    progress: Progress
    at_ms: int


@dataclass(frozen=True)
class Outlook:
    board: Board
    keyring: Keyring
    reporter: Reporter
    # One takes a pass over every account, at the very time when the cancels need the processor.
    surveys: Recent[Survey]

    def in_view_of(self, caller: Caller) -> list[Kill]:
        """The whole firm's first, and then the newest. Someone bound to one client is not told of another's."""
        kills = sorted(
            self.board.engaged.values(), key=lambda kill: (kill.scope == "global", kill.id), reverse=True
        )
        return [kill for kill in kills if caller.client_id is None or self._reaches(kill, caller.client_id)]

    async def preview(self, kill: Kill) -> Survey:
        """`waiting` holds the orders that it would cancel."""
        return await self._survey(kill, (kill.scope, kill.target, kill.mode, kill.cancel_exits))

    async def follow(self, kill: Kill) -> Survey:
        return await self._survey(kill, kill.id)

    async def _survey(self, kill: Kill, key: Hashable) -> Survey:
        async def make() -> Survey:
            at_ms = self.reporter.clock.now_ms()
            return Survey(await self.reporter.progress(kill), at_ms)

        return await self.surveys.get(make, key)

    def _reaches(self, kill: Kill, client_id: str) -> bool:
        match kill.scope:
            case "client":
                return kill.target == client_id
            case "api_key":
                key = self.keyring.keys.get(kill.target)
                return key is not None and key.client_id == client_id
            case "algo":
                algos = self.reporter.directory.algos.items()
                named = [algo for (_, algo_id), algo in algos if algo_id == kill.target]
                return not named or any(client_id in algo.clients for algo in named)
        return True
