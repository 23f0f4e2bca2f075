"""A firm's own controls in a running gateway, from the example in the manual."""

import asyncio
import itertools
import json
from types import SimpleNamespace

import pytest

from gateway.drill.calls import cancel, place
from gateway.drill.scratch import ScratchGateway
from gateway.errors import Unavailable
from gateway.policy.firm import PackBroken
from gateway.rules.active_policy import ActivePolicy
from tests.policy.firm_sources import DOCUMENTED
from tests.rules.desk import Desk, denials, fill, settled

CONTROL, ITS_TESTS = DOCUMENTED.values()
RESTRICTED = ["RESTRICTED_SECURITY"]
SAIL = {"symbol": "SAIL", "limit_price": "99"}


@pytest.mark.parametrize("engine", ["wasm", pytest.param("server", marks=pytest.mark.slow)])
async def test_a_firms_control_denies_new_risk_only_until_it_is_removed(http, tmp_path, engine):
    async with ScratchGateway(tmp_path, {"policy_engine": engine, "demo_clients": 4}) as gateway:
        gateway.unused_clients = itertools.count(3)
        desk = Desk(gateway, http, tmp_path)
        good = desk.file(CONTROL.replace("WIPRO", "SAIL"), "good/restricted_list.rego").parent
        desk.file(ITS_TESTS, "good/restricted_list_test.rego")
        account = desk.new_account()
        await fill(account, place(**SAIL | {"limit_price": "100"}))
        resting = (await settled(account, place(**SAIL))).body["order_id"]

        revision = (tested := desk.pehra("policy", "test", good)).split()[-1].rstrip(".")
        assert "Tests passed: 3" in tested
        assert revision in desk.change("policy", "activate", good)
        assert await denials(account, place(**SAIL)) == RESTRICTED
        assert await denials(account, place()) == []
        assert await denials(account, cancel(resting)) == []
        assert await denials(account, place(symbol="SAIL", side="SELL", limit_price="101")) == []

        broken = desk.file(CONTROL.replace(" in restricted", " in"), "broken/restricted_list.rego").parent
        assert "restricted_list.rego" in desk.refusal("policy", "activate", broken)
        assert "role risk" in desk.refusal("policy", "activate", "--none", who="compliance")
        records = await desk.restart()
        (change,) = (each["data"] for each in records if each["kind"] == "policy_changed")
        assert change["after"]["revision"] == revision == (await desk.get("/v1/policy"))["revision"]
        account = desk.new_account()
        assert await denials(account, place(**SAIL)) == RESTRICTED

        desk.change("policy", "activate", "--none")
        assert await denials(account, place(**SAIL)) == []


class HeldEngine:
    """Answers when it is let go, unless it has been closed by then."""

    problem = None

    def __init__(self, _pack=None):
        self.let_go = asyncio.Event()
        self.is_closed = False

    async def decide(self, _facts):
        await self.let_go.wait()
        return "closed" if self.is_closed else "verdict"

    async def maintain(self):
        pass

    async def close(self):
        self.is_closed = True


def behind_the_database(engine, build):
    engines = iter((engine, HeldEngine()))
    return ActivePolicy(
        None, {}, lambda: {"new.rego": ""}, SimpleNamespace(build=build), lambda _: next(engines)
    )


def facts(op, order=None):
    return json.dumps({"op": op, "order": order}).encode()


async def test_a_process_that_cannot_build_the_controls_denies_new_risk_but_not_cancels_or_exits():
    async def build(_sources):
        raise PackBroken("no room on the disk")

    policy = behind_the_database(engine := HeldEngine(), build)
    engine.let_go.set()
    with pytest.raises(Unavailable):
        await policy.maintain()
    for order in (None, {"exit": False}):
        with pytest.raises(Unavailable):
            await policy.decide(facts("PLACE_ORDER", order))
    assert await policy.decide(facts("CANCEL_ORDER")) == "verdict"
    assert await policy.decide(facts("PLACE_ORDER", {"exit": True})) == "verdict"


async def test_a_switch_of_packs_lets_the_decisions_under_way_finish():
    async def build(_sources):
        return SimpleNamespace(revision="new")

    policy = behind_the_database(engine := HeldEngine(), build)
    deciding = asyncio.create_task(policy.decide(facts("CANCEL_ORDER")))
    switching = asyncio.create_task(policy.maintain())
    while policy.pack is None:
        await asyncio.sleep(0.01)
    engine.let_go.set()
    assert await deciding == "verdict"
    await switching
    assert engine.is_closed
