"""Faults of the broker."""

import asyncio

from gateway.drill.rig.base import BROKER_TIMEOUT_SECONDS
from gateway.drill.scenarios.scene import Scene
from gateway.drill.waiting import until

ROUNDS = 3
# One fewer than opens the circuit breaker, which would keep the next round from the broker.
WRITES_PER_ROUND = 4
REQUESTS_IN_FAULT = 180

_SECONDS = {"hang": BROKER_TIMEOUT_SECONDS + 0.5, "timeout_400": 1.5, "slow_cancel": 1}
_SUITED_OPS = {"late_reject": ("place",), "slow_cancel": ("cancel",), "ignored": ("modify", "cancel")}


async def stopped(scene: Scene) -> None:
    await scene.rig.broker.kill()
    await scene.until_denied_for("broker")
    await scene.rig.broker.start()


async def frozen(scene: Scene) -> None:
    """For longer than the time-out, so that it wakes to writes that the gateway has given up on."""
    scene.rig.broker.freeze()
    await asyncio.sleep(BROKER_TIMEOUT_SECONDS + 1.5)
    scene.rig.broker.thaw()


async def writes_spoiled(kind: str, scene: Scene) -> None:
    for _ in range(ROUNDS):
        await _spoil_writes(kind, scene)
    await scene.rig.calls[0].sim("faults", {"clear": True})


async def reads_spoiled(kind: str, scene: Scene) -> None:
    await _for_a_while({"reads": kind}, scene, BROKER_TIMEOUT_SECONDS + 0.5 if kind == "hang" else 0)


async def pushes_lost(scene: Scene) -> None:
    await _for_a_while({"pushes": False}, scene)


async def logins_ended(scene: Scene) -> None:
    calls = scene.rig.calls[0]
    logins = {
        client: await calls.sim("sessions", {"client": client}) for client in scene.traffic.clients[::2]
    }
    await scene.traffic.pass_requests(REQUESTS_IN_FAULT)

    async def all_are_stored() -> bool:
        for client, login in list(logins.items()):
            if (await calls.call("risk", "PUT", f"/v1/clients/{client}/broker-session", login)).http == 200:
                del logins[client]
        return not logins

    await until("the new logins to be stored", all_are_stored)


async def _spoil_writes(kind: str, scene: Scene) -> None:
    sim = scene.rig.calls[0].sim
    await sim("faults", {"next_write": kind, "count": WRITES_PER_ROUND, "seconds": _SECONDS.get(kind)})
    seen = len(await sim("ledger"))

    async def all_are_spent() -> bool:
        ops = [write["op"] for write in await sim(f"ledger?since={seen}")]
        return sum(op in _SUITED_OPS.get(kind, ops) for op in ops) > WRITES_PER_ROUND

    await until(f"writes to meet {kind}", all_are_spent)


async def _for_a_while(fault: dict[str, object], scene: Scene, seconds: float = 0) -> None:
    await scene.rig.calls[0].sim("faults", fault)
    await asyncio.gather(scene.traffic.pass_requests(REQUESTS_IN_FAULT), asyncio.sleep(seconds))
    await scene.rig.calls[0].sim("faults", {"clear": True})
