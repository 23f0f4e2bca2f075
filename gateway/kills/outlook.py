"""Which kills concern a caller, and what a kill would do if it were engaged now."""

from dataclasses import dataclass

from gateway.directory.people import Caller
from gateway.keys.keyring import Keyring
from gateway.kills.progress import Progress, Reporter
from killswitch.board import Board
from killswitch.switch import Kill


@dataclass(frozen=True)
class Outlook:
    board: Board
    keyring: Keyring
    reporter: Reporter

    def in_view_of(self, caller: Caller) -> list[Kill]:
        """Newest first. Someone bound to one client is not told of another's."""
        kills = sorted(self.board.engaged.values(), key=lambda kill: kill.id, reverse=True)
        return [kill for kill in kills if caller.client_id is None or self._reaches(kill, caller.client_id)]

    async def preview(self, kill: Kill) -> Progress:
        """`waiting` holds the orders that it would cancel."""
        return await self.reporter.progress(kill)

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
