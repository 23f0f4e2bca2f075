"""What a kill stops, what it cancels, and who may work it."""

import asyncio
from copy import copy

import pytest

from gateway.demo.sample import REGISTERED_ALGO
from gateway.directory.people import token_hash
from gateway.drill.calls import cancel, modify, place
from tests.account import eventually
from tests.recovery.trader import buy, most_in_a_second, numbers, sell, stop_loss

SETTINGS = {"reconcile_seconds": 0.5}
OTHER_SHARE = {"symbol": "M&M", "limit_price": "2990.00"}


async def with_second_key(rig, trader):
    """The same client, under another key."""
    twin = copy(trader)
    twin.agent = f"second-{trader.id}"
    token = rig.calls.facts["tokens"][twin.agent] = f"pehra_{twin.agent:x<43}"
    adding = "INSERT INTO api_keys VALUES (%s, %s, 'agent', %s, false)"
    await rig.change(adding, twin.agent, token_hash(token.encode()), trader.id)
    return twin


@pytest.mark.parametrize("scope", ["global", "client", "algo", "api_key", "instrument"])
async def test_a_kill_stops_and_cancels_its_own_scope_and_no_more(rig, trader, new_trader, scope):
    await trader.register_algo(REGISTERED_ALGO)
    target, bystander, spared = {
        "global": (None, None, None),
        "client": (trader.id, new_trader(), place()),
        "algo": (REGISTERED_ALGO, trader, place()),
        "api_key": (f"demo-{trader.agent}", await with_second_key(rig, trader), place()),
        "instrument": ("NSE:M&M", trader, place()),
    }[scope]
    covered = place(**OTHER_SHARE) | {"algo_id": REGISTERED_ALGO}
    resting = await trader.submit(covered)
    kept = bystander and await bystander.submit(spared)

    kill = await rig.kill(scope, target)

    assert await trader.denial(covered) == ["KILL_SWITCH"]
    assert numbers(resting) <= numbers(*(await rig.progress(kill))["confirmed"])
    assert not numbers(resting) & await trader.open_at_broker()
    if bystander:
        assert numbers(kept, await bystander.submit(spared)) == await bystander.open_at_broker()
    assert (await rig.lift(kill["id"])).http == 200
    await trader.submit(covered)


async def test_overlapping_kills_each_report_the_cancels_in_their_scope(rig, trader):
    resting = await trader.submit(place())

    kills = [await rig.kill("client", trader.id), await rig.kill("api_key", f"demo-{trader.agent}")]

    for kill in kills:
        assert numbers(*(await rig.progress(kill))["confirmed"]) == numbers(resting)


async def test_a_freeze_lets_only_cancels_through(rig, trader):
    await trader.fill(buy(10))
    stop = await trader.submit(stop_loss(6))

    await rig.kill("client", trader.id)

    for stopped in (sell(4), buy(1), modify(stop["order_id"], quantity=5)):
        assert await trader.denial(stopped) == ["KILL_SWITCH"]
    await trader.submit(cancel(stop["order_id"]))
    assert [entry["op"] for entry in await trader.ledger()] == ["place", "place", "cancel"]


async def test_exits_only_lets_through_what_closes_and_a_freeze_beside_it_wins(rig, trader):
    await trader.fill(buy(10))

    await rig.kill("client", trader.id, mode="exits_only")

    assert await trader.denial(buy(1)) == await trader.denial(sell(11)) == ["KILL_SWITCH"]
    freeze = await rig.kill("api_key", f"demo-{trader.agent}")
    assert await trader.denial(sell(10)) == ["KILL_SWITCH"]
    await rig.lift(freeze["id"])
    await trader.fill(sell(10))
    assert await trader.denial(sell(1)) == ["KILL_SWITCH"]


async def test_only_risk_engages_or_lifts_and_only_with_a_reason(rig, trader):
    kill = await rig.kill("client", trader.id)
    asked = {"scope": "global", "reason": "A test."}

    for who in (trader.agent, "compliance"):
        assert (await rig.calls.call(who, "POST", "/v1/kill-switches", asked)).http == 403
        assert (await rig.lift(kill["id"], who)).http == 403
    assert (await rig.calls.call("risk", "DELETE", f"/v1/kill-switches/{kill['id']}?reason=")).http == 422

    assert [each["id"] for each in await rig.kills()] == [kill["id"]]
    assert [(await rig.lift(kill["id"])).http for _ in range(2)] == [200, 404]
    assert (await rig.risk("GET", f"/v1/kill-switches/{kill['id']}"))["engaged"] is False


async def test_a_kill_on_a_mistyped_name_does_not_pass_for_protection(rig):
    for scope, target in (("client", "demo1"), ("client", None), ("instrument", "INFY"), ("api_key", "x")):
        asked = {"scope": scope, "target": target, "reason": "A test."}
        assert (await rig.calls.call("risk", "POST", "/v1/kill-switches", asked)).http == 422

    assert await rig.kills() == []
    assert (await rig.kill("algo", "NO-SUCH-ALGO"))["warnings"]


async def test_an_order_in_flight_is_listed_and_then_cancelled(rig, trader, new_trader):
    both = trader, new_trader()
    sending = asyncio.gather(*(each.lose_reply(place(), "hang", seconds=2) for each in both))
    for each in both:
        await eventually(each.ledger)

    kill = await rig.kill("client", trader.id)

    assert [each["order_id"] for each in kill["in_flight"]] == [(await sending)[0]["order_id"]]
    await rig.progress(kill)
    assert await trader.open_at_broker() == set()


async def test_of_orders_racing_a_kill_none_but_those_listed_reach_the_broker(rig, new_trader):
    """The broker holds its replies back, so whatever passed the gate is still in flight at the kill."""
    traders = [new_trader() for _ in range(8)]
    await asyncio.gather(*(each.fill(buy(1)) for each in traders))
    await rig.calls.sim("faults", {"next_write": "hang", "count": 100, "seconds": 2})
    racing = []
    for trader in traders * 8:
        racing.append(asyncio.create_task(trader.send(buy(len(racing) + 2))))
        await asyncio.sleep(0.001)

    kill = await rig.kill("instrument", "NSE:INFY")

    unanswered = await asyncio.gather(*(each for each in racing if not each.done()))
    sent = {reply.body["order_id"] for reply in unanswered if reply.body["status"] != "denied"}
    assert sent <= {each["order_id"] for each in kill["in_flight"]}


async def test_an_unknown_order_keeps_the_kill_unfinished_and_is_cancelled_when_it_shows(rig, trader):
    order = await trader.lose_reply(place(), "timeout_400", seconds=2.5)

    kill = await rig.kill("client", trader.id)

    first = await rig.progress(kill, bool)
    assert (first["done"], [each["tag"] for each in first["waiting"]]) == (False, [order["tag"]])
    await rig.progress(kill)
    assert await trader.open_at_broker() == set()


async def test_a_sweep_stays_within_the_rate(rig, trader):
    for quantities in (range(1, 11), range(11, 16)):
        await asyncio.gather(*(trader.submit(place(quantity=quantity)) for quantity in quantities))

    progress = await rig.progress(await rig.kill("client", trader.id))

    assert (len(progress["confirmed"]), await trader.open_at_broker()) == (15, set())
    assert most_in_a_second(await trader.ledger()) <= 10


async def test_protective_exits_are_kept_unless_staff_say_otherwise(rig, trader):
    outside = await trader.outside("BUY", 1, "1490.00")
    await trader.fill(buy(10))
    await trader.submit(sell(10, "1520.00"))
    await trader.submit(place())
    stop = await trader.submit(stop_loss(10))

    progress = await rig.progress(await rig.kill("client", trader.id))

    assert numbers(*progress["protective_exits_kept"]) == numbers(stop)
    assert numbers(*progress["outside_orders_kept"]) == {outside}
    assert await trader.open_at_broker() == numbers(stop) | {outside}
    await rig.progress(await rig.kill("client", trader.id, cancel_exits=True))
    assert await trader.open_at_broker() == {outside}


async def test_a_stop_is_kept_if_its_entry_turns_out_to_have_filled(rig, trader):
    entry, stop = await trader.submit(place()), await trader.submit(stop_loss(10))
    await trader.at_broker("faults", next_write="slow_cancel", count=2, seconds=10)

    kill = await rig.kill("client", trader.id)
    await eventually(lambda: trader.sent("cancel"))
    await trader.part_fill(entry, 10)

    await rig.progress(kill)
    assert [each["order_id"] for each in await trader.sent("cancel")] == [entry["broker_order_id"]]
    assert await trader.open_at_broker() == numbers(stop)


async def test_a_stop_whose_entry_will_not_cancel_is_not_left_for_ever(rig, trader):
    await trader.submit(place())
    stop = await trader.submit(stop_loss(10))
    await trader.at_broker("faults", next_write="ignored", count=100)

    await rig.kill("client", trader.id)

    async def is_tried():
        return stop["broker_order_id"] in {each["order_id"] for each in await trader.sent("cancel")}

    assert await eventually(is_tried)


async def test_a_kept_stop_is_cancelled_once_its_position_is_gone(rig, trader):
    await trader.fill(buy(10))
    stop = await trader.submit(stop_loss(10))
    await rig.progress(await rig.kill("client", trader.id))

    await trader.outside("SELL", 10, "1500.00")

    await trader.reaches(stop["order_id"], state="cancelled")
    assert await trader.open_at_broker() == set()


async def test_an_acknowledged_cancel_is_not_done_and_an_ignored_one_is_sent_again(rig, trader):
    await trader.submit(place())
    await trader.at_broker("faults", next_write="ignored")

    kill = await rig.kill("client", trader.id)

    await rig.progress(kill, lambda progress: any(each["cancel_sent"] for each in progress["waiting"]))
    await rig.progress(kill)
    assert (len(await trader.sent("cancel")), await trader.open_at_broker()) == (2, set())
