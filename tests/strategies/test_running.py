"""Strategies in a running gateway, judged by the broker's ledger."""

import asyncio
import signal

import pytest

from tests.account import eventually
from tests.freezing import freeze_one
from tests.keys.holder import Holder
from tests.strategies.bodies import price_is, strategy

GUARDED = strategy(stop_loss="1500.00", target="1530.00")
ENTRY, STOP = "place BUY 10 1513.50", "place SELL 10 1485.00 1500.00"


def has_working_stop(view):
    return any(each["role"] == "stop" and each["state"] == "working" for each in view["orders"])


async def guarding(desk):
    name = await desk.create(GUARDED)
    await desk.move("1512.00")
    await desk.reaches(name, has_working_stop, state="guarding")
    return name


async def kill(desk, mode):
    asked = {"scope": "client", "target": desk.account.id, "mode": mode, "reason": "A test."}
    return (await desk.calls.call("risk", "POST", "/v1/kill-switches", asked)).body["id"]


async def test_a_cross_fires_once_and_why_tells_of_it(desk):
    name = await desk.create(strategy(top={"strategy_id": "s1"}))
    for price in ("1512.00", "1505.00", "1514.00"):
        await desk.move(price)
        view = await desk.reaches(name, state="done")

    assert await desk.writes() == [ENTRY]
    told = " ".join((await desk.account.get(f"/v1/why/{view['orders'][0]['order_id']}"))["account"])
    assert view["reading"] in told
    assert view["firings"][0]["words"] in told
    assert "1512.00" in view["firings"][0]["words"]


async def test_a_key_and_a_name_each_make_one_strategy(desk, new_account):
    body = strategy(top={"strategy_id": "s1"})
    first, second = await asyncio.gather(*(desk.call("POST", body=body, key="k") for _ in range(2)))

    assert (first.http, second.http, second.body["id"]) == (201, 201, first.body["id"])
    assert (await desk.call("POST", body=strategy(), key="k")).codes == ["IDEMPOTENCY_KEY_REUSED"]
    assert (await desk.call("POST", body=body)).codes == ["CONFLICT"]
    assert (await desk.call("POST", body=strategy(top={"algo_id": "NOTMINE"}))).http == 403
    assert (await desk.call("POST", body=strategy(top={"symbol": "NOSUCH"}))).http == 422
    assert (await desk.calls.call(desk.account.agent, "POST", "/v1/strategies", body)).http == 422
    assert len((await desk.call("GET")).body["items"]) == 1
    stranger = new_account().agent
    for method, path in (("GET", ""), ("DELETE", ""), ("POST", "/pause")):
        assert (await desk.call(method, f"/{first.body['id']}{path}", who=stranger)).http == 404
    assert (await desk.call("GET", "/%00")).http == 404


async def test_a_paused_trigger_does_not_fire_and_an_agent_cannot_lift_a_persons_pause(desk):
    name, witness = await desk.create(strategy()), await desk.create(strategy(quantity=1))
    assert (await desk.call("POST", f"/{name}/pause", who="risk")).body["state"] == "paused"
    await desk.move("1512.00")
    await desk.reaches(witness, state="done")

    assert (await desk.call("POST", f"/{name}/resume")).http == 403
    assert (await desk.call("POST", f"/{name}/resume", who="risk")).body["state"] == "armed"
    assert await desk.writes() == ["place BUY 1 1513.50"]


async def test_a_denial_at_firing_ends_it_with_the_reason(desk):
    name = await desk.create(strategy(quantity=400))
    await desk.move("1512.00")

    view = await desk.reaches(name, state="failed")
    assert [each["code"] for each in view["reasons"]] == ["ORDER_VALUE_EXCEEDED"]
    assert await desk.writes() == []


async def test_the_target_goes_only_once_the_stop_is_cancelled(desk):
    name = await guarding(desk)
    await desk.move("1531.00")

    await desk.reaches(name, state="done")
    assert await desk.writes() == [ENTRY, STOP, "cancel", "place SELL 10 1530.00"]


async def test_exits_only_pauses_new_risk_and_lets_a_stop_follow_a_gap(desk):
    name = await guarding(desk)
    opener = await desk.create(strategy(price_is("LT", "1490"), quantity=20))
    kill_id = await kill(desk, "exits_only")
    await desk.reaches(opener, state="paused")
    await desk.move("1470.00")

    await desk.reaches(name, state="done")
    await desk.calls.call("risk", "DELETE", f"/v1/kill-switches/{kill_id}?reason=Over")
    assert await desk.writes() == [ENTRY, STOP, "cancel", "place SELL 10 1455.30"]
    await desk.reaches(opener, state="paused", fires=0)


@pytest.mark.slow
async def test_an_algorithm_is_vetted_whole_and_its_stop_grows_with_its_fills(desk):
    twap = {"type": "TWAP", "duration_seconds": 2, "slices": 2}
    too_much = await desk.call("POST", body=strategy(None, quantity=900, algorithm=twap))
    assert (too_much.http, (await desk.call("GET")).body["items"]) == (403, [])

    name = await desk.create(strategy(None, algorithm=twap, stop_loss="1490.00"))
    await desk.reaches(
        name, lambda view: [each["quantity"] for each in view["orders"]].count(10), state="guarding"
    )
    await desk.move("1489.00")
    await desk.reaches(name, state="done")
    assert (await desk.account.get("/v1/positions"))["items"][0]["quantity"] == 0


async def test_a_held_order_is_live_and_a_cancel_withdraws_it(desk):
    await desk.account.set_limits(approval_value="100")
    approved, dropped = await desk.create(strategy()), await desk.create(strategy(quantity=5))
    await desk.move("1512.00")
    for name in (approved, dropped):
        await desk.reaches(name, state="awaiting_approval")

    assert (await desk.call("DELETE", f"/{dropped}")).body["state"] == "cancelled"
    (held,) = (await desk.account.get("/v1/approvals?state=waiting"))["items"]
    await desk.calls.call("risk", "POST", f"/v1/approvals/{held['id']}/approve", {"reason": "A test."})
    await desk.reaches(approved, state="done")
    assert await desk.writes() == [ENTRY]


async def test_a_key_that_could_not_send_an_order_can_stop_a_strategy_and_add_no_risk_through_it(desk):
    holder = await Holder.ready(desk.account)
    await holder.call("POST", "/v1/strategies", GUARDED | {"strategy_id": "s1"}, {"Idempotency-Key": "k"})
    for change, code in (
        ({"address": "127.0.1.250"}, "ADDRESS_NOT_REGISTERED"),
        ({"token": holder.secret}, "LOGIN_NEEDED"),
    ):
        vars(holder).update(change)
        assert (await holder.call("POST", "/v1/strategies/s1/pause")).body["state"] == "paused"
        assert (await holder.call("POST", "/v1/strategies/s1/resume")).codes == [code]
        assert (await holder.call("DELETE", "/v1/strategies/s1?exits=cancel")).codes == [code]


@pytest.mark.slow
async def test_the_end_of_a_keys_login_stops_its_entries_and_not_its_exits(desk):
    holder = await Holder.ready(desk.account)
    for name, body in (("guarded", GUARDED), ("opener", strategy(price_is("GT", "1525")))):
        await holder.call("POST", "/v1/strategies", body | {"strategy_id": name}, {"Idempotency-Key": name})
    await desk.move("1512.00")
    await desk.reaches("guarded", has_working_stop)
    await holder.as_owner("DELETE", "/login")
    await desk.move("1531.00")

    await desk.reaches("guarded", state="done")
    assert (await desk.reaches("opener", state="failed"))["reasons"][0]["code"] == "LOGIN_NEEDED"
    assert await desk.writes() == [ENTRY, STOP, "cancel", "place SELL 10 1530.00"]


@pytest.mark.slow
async def test_a_cross_that_no_process_saw_fires_after_the_restart(desk, served):
    name = await desk.create(strategy())
    freeze_one(served.process.pid)
    await desk.calls.sim("quotes", {"exchange": "NSE", "symbol": "INFY", "last_price": "1512.00"})
    await served.stop(signal.SIGKILL)
    await served.start()
    desk.calls.facts.update(served.facts)

    await desk.reaches(name, state="done", fires=1)
    assert await desk.writes() == [ENTRY]


async def test_a_crash_around_a_firing_sends_one_order_and_the_stop_outlives_it(desk, served):
    name = await desk.create(GUARDED)
    await desk.calls.sim("faults", {"client": desk.account.id, "next_write": "hang", "seconds": 2})
    await desk.calls.sim("quotes", {"exchange": "NSE", "symbol": "INFY", "last_price": "1512.00"})
    await eventually(desk.writes)
    await served.stop(signal.SIGKILL)
    await served.start()
    desk.calls.facts.update(served.facts)

    await desk.reaches(name, has_working_stop, state="guarding", fires=1)
    assert await desk.writes() == [ENTRY, STOP]
