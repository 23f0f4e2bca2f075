"""Strategies that arrive together share a transaction, and each is still judged by itself."""

import asyncio

import pytest

from gateway.strategies.settings import StrategySettings
from tests.strategies.bodies import price_is, strategy
from tests.strategies.conftest import Desk


async def test_of_a_crowd_each_client_gets_one_strategy_for_a_name_and_one_for_a_key(desk, new_account):
    desks = [desk, *(Desk(new_account()) for _ in range(3))]
    # No price comes near, so that these stay out of other tests' way.
    named = strategy(price_is("CROSS_ABOVE", "9000"), top={"strategy_id": "same"})
    keyed = strategy(price_is("CROSS_ABOVE", "9001"))
    asked = [(each, body, key) for body, key in [(named, None), (keyed, "k")] * 3 for each in desks]

    replies = await asyncio.gather(*(each.call("POST", body=body, key=key) for each, body, key in asked))

    for each in desks:
        own = [reply for (whose, *_), reply in zip(asked, replies, strict=True) if whose is each]
        stored = {item["id"] for item in (await each.call("GET")).body["items"]}
        assert sorted(reply.http for reply in own) == [201] * 4 + [409] * 2
        assert {reply.body["id"] for reply in own if reply.http == 201} == stored
        assert len(stored) == 2


async def test_a_repeat_gets_its_strategy_although_a_new_one_would_be_refused(desk):
    first = await desk.call("POST", body=strategy(), key="k")
    kill = {"scope": "client", "target": desk.account.id, "reason": "A test"}
    await desk.calls.call("risk", "POST", "/v1/kill-switches", kill)

    assert (await desk.call("POST", body=strategy())).codes == ["KILL_SWITCH"]
    assert (await desk.call("POST", body=strategy(), key="k")).body["id"] == first.body["id"]


@pytest.mark.slow
async def test_a_crowd_cannot_take_a_client_past_its_strategies_for_a_minute(desk):
    most = StrategySettings().strategies_per_minute
    waiting = strategy(price_is("CROSS_ABOVE", "9000"))
    for _ in range(most - 2):
        await desk.create(waiting)
    replies = await asyncio.gather(*(desk.call("POST", body=waiting) for _ in range(5)))

    assert sorted(reply.http for reply in replies) == [201] * 2 + [429] * 3
