"""What a stopping process still lets into the order's path."""

import asyncio
from types import SimpleNamespace as Fake

from gateway.errors import Unavailable
from gateway.operations.draining import Drain
from tests.overload.rig import BUY, SELL, Rig, order, proposal

ASKED = {
    "exit": proposal("A", SELL),
    "stop": proposal("B", SELL, closes_only=True, until_ms=1),
    "entry": proposal("A", BUY),
    "short": proposal("B", SELL),
}


def let_in(crowd):
    found = []
    for name, asked in ASKED.items():
        try:
            crowd.enter(asked)
        except Unavailable:
            continue
        crowd.leave(asked)
        found.append(name)
    return found


async def test_exits_pass_for_as_long_as_a_stopping_process_would_see_them_through():
    rig, served, server = Rig(), asyncio.Event(), Fake(should_exit=False)
    rig.hold(order("A", "bought", filled=True))
    rig.crowd.enter(stuck := proposal("C"))
    settings = Fake(broker_timeout_seconds=30)
    gateway = Fake(health=Fake(), stopping=asyncio.Event(), path=Fake(crowd=rig.crowd), settings=settings)
    drain = Drain(gateway, server, asyncio.create_task(served.wait()), asyncio.Event())
    draining = asyncio.create_task(drain.run(0))

    await gateway.stopping.wait()
    assert let_in(rig.crowd) == ["exit", "stop"]
    rig.crowd.leave(stuck)
    while not server.should_exit:
        await asyncio.sleep(0.01)
    assert let_in(rig.crowd) == ["exit", "stop"]
    served.set()
    await draining
    assert let_in(rig.crowd) == []
