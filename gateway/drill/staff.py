"""The risk desk's part in a scenario: engaging kills, and lifting them afterwards."""

import time
from collections.abc import Sequence
from contextlib import suppress

from gateway.drill.calls import Calls
from gateway.drill.oracle.evidence import KillSpan
from gateway.drill.waiting import NO_ANSWER, until

KILLS = "/v1/kill-switches"


class Staff:
    def __init__(self, gateways: Sequence[Calls]) -> None:
        self.kills: list[KillSpan] = []
        self._gateways = gateways

    async def engage(self, clients: Sequence[str], *, exits_only: bool = False) -> str | None:
        """On one client, or globally if there are several. Returns the kill's ID if it was acknowledged."""
        scope = {"scope": "client", "target": clients[0]} if len(clients) == 1 else {"scope": "global"}
        asked = scope | {"mode": "exits_only" if exits_only else "freeze", "reason": "A drill."}
        with suppress(*NO_ANSWER):
            reply = await self._gateways[-1].call("risk", "POST", KILLS, asked)
            if reply.http == 201:
                listed = [each["decision_id"] for each in reply.body["in_flight"]]
                self.kills.append(KillSpan(clients, exits_only, listed, time.time()))
                return str(reply.body["id"])
        return None

    async def lift(self, kill_id: str) -> None:
        """For the global kill of a scenario, which leaves those on single clients standing."""
        for kill in self.kills:
            if len(kill.clients) > 1:
                kill.until = min(kill.until, time.time())
        await until("the kill to be lifted", lambda: self._lift(self._gateways[0], kill_id))

    async def lift_all(self) -> None:
        """Also those that took hold without being acknowledged."""
        for kill in self.kills:
            kill.until = min(kill.until, time.time())

        async def none_is_left() -> bool:
            left = 0
            for gateway in self._gateways:
                for kill in (await gateway.call("risk", "GET", KILLS)).body["items"]:
                    left += 1
                    await self._lift(gateway, kill["id"])
            return not left

        await until("every kill to be lifted", none_is_left)

    async def _lift(self, gateway: Calls, kill_id: str) -> bool:
        return (await gateway.call("risk", "DELETE", f"{KILLS}/{kill_id}?reason=Over.")).http in (200, 404)
