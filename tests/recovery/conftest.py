import pytest

from gateway.drill.calls import Calls
from tests.recovery.rig import Rig
from tests.recovery.trader import Trader


@pytest.fixture
async def rig(served, http):
    """A ready gateway with no kills or faults, whatever an earlier test left."""
    if served.process.poll() is not None:
        await served.start()
    rig = Rig(served, Calls(http, served.facts))
    await rig.calls.sim("faults", {"clear": True})
    await rig.until_ready()
    for kill in await rig.kills():
        await rig.lift(kill["id"])
    return rig


@pytest.fixture
def new_trader(served, rig):
    return lambda: Trader(rig.calls, next(served.unused_clients))


@pytest.fixture
def trader(new_trader):
    return new_trader()
