"""Each control is driven by the real fact behind it, and judged from the broker's side."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from gateway.demo.sample import BANNED_FUTURE
from gateway.drill.calls import cancel, modify, place
from tests.account import eventually, market_at

SETTINGS = {"quote_age_ms": 3_000}
OPTION = {"exchange": "NFO", "symbol": "NIFTY27JAN26000CE", "quantity": 65, "limit_price": "199.00"}
FUTURE = {"exchange": "NFO", "symbol": BANNED_FUTURE, "quantity": 4_700, "limit_price": "99.00"}


async def assert_denied(account, sir, code):
    before = await account.ledger()
    reply = await account.send(sir)

    assert (reply.http, reply.body["status"], reply.codes) == (403, "denied", [code])
    assert set(reply.body["reasons"][0]) == {"code", "message", "observed", "limit", "remedy"}
    assert await account.ledger() == before


@asynccontextmanager
async def killed(calls, **kill):
    engaged = await calls.call("risk", "POST", "/v1/kill-switches", {"reason": "a test", **kill})
    assert engaged.http == 201
    try:
        yield
    finally:
        lifted = await calls.call("risk", "DELETE", f"/v1/kill-switches/{engaged.body['id']}?reason=over")
        assert lifted.http == 200


@pytest.mark.parametrize(
    ("code", "denied", "allowed"),
    [
        ("PRICE_OUTSIDE_COLLAR", {"limit_price": "1575.10"}, {"limit_price": "1575.00"}),
        ("PRICE_OUTSIDE_COLLAR", {"limit_price": "1424.90"}, {"limit_price": "1425.00"}),
        ("PRICE_OFF_TICK", {"limit_price": "1495.05"}, {"limit_price": "1495.10"}),
        ("QUANTITY_OFF_LOT", OPTION | {"quantity": 64}, OPTION),
        ("ORDER_VALUE_EXCEEDED", {"quantity": 335}, {"quantity": 334}),
        # A sell below the market is worth what the market pays.
        ("ORDER_VALUE_EXCEEDED", {"side": "SELL", "quantity": 334}, {"side": "SELL", "quantity": 333}),
        ("FNO_BAN", FUTURE, {"symbol": "SAIL", "limit_price": "99.00"}),
        ("PRODUCT_NOT_ALLOWED", {"product": "NRML"}, {"product": "CNC"}),
        (
            "STOP_PRICE_INVALID",
            {"order_type": "SL", "trigger_price": "1510", "limit_price": "1509"},
            {"order_type": "SL", "trigger_price": "1510", "limit_price": "1510"},
        ),
    ],
)
async def test_an_order_just_past_a_limit_is_denied_and_one_within_it_is_sent(account, code, denied, allowed):
    await assert_denied(account, place(**denied), code)
    await account.submit(place(**allowed))


async def test_every_failing_control_is_listed(account):
    reply = await account.send(place(quantity=1_000, limit_price="1300.05"))

    assert reply.codes == [
        "PRICE_OUTSIDE_COLLAR",
        "PRICE_OFF_TICK",
        "ORDER_VALUE_EXCEEDED",
        "EXPOSURE_EXCEEDED",
    ]


@pytest.mark.parametrize("args", [{"symbol": "infy"}, {"symbol": "INFY "}, {"exchange": "BSE"}])
async def test_a_near_miss_of_an_instrument_is_not_repaired(account, args):
    reply = await account.send(place(**args))

    assert (reply.http, reply.codes[0], await account.ledger()) == (403, "INSTRUMENT_UNKNOWN", [])


async def test_a_modify_meets_the_same_limits(account):
    order_id = (await account.submit(place()))["order_id"]

    await assert_denied(account, modify(order_id, quantity=335), "ORDER_VALUE_EXCEEDED")
    await assert_denied(account, modify(order_id, limit_price="1600"), "PRICE_OUTSIDE_COLLAR")


async def test_filled_and_working_orders_count_towards_exposure(account):
    filled = await account.submit(place(quantity=300, limit_price="1500"))
    await account.reaches(filled["order_id"], state="filled")
    await account.submit(place(quantity=300))

    await assert_denied(account, place(quantity=100), "EXPOSURE_EXCEEDED")


async def test_a_suspended_client_may_only_exit_and_a_blocked_one_only_cancel(account, inside):
    resting = await account.submit(place())
    await account.reaches((await account.submit(place(limit_price="1500")))["order_id"], state="filled")
    an_exit = place(side="SELL", quantity=5, limit_price="1500")

    await inside.change("UPDATE clients SET status = 'suspended' WHERE id = %s", account.id)
    await assert_denied(account, place(), "CLIENT_INACTIVE")
    await assert_denied(account, place(side="SELL", quantity=11, limit_price="1500"), "CLIENT_INACTIVE")
    await account.submit(an_exit)

    await inside.change("UPDATE clients SET status = 'blocked' WHERE id = %s", account.id)
    await assert_denied(account, an_exit, "CLIENT_INACTIVE")
    await account.submit(cancel(resting["order_id"]))


async def test_derivatives_need_their_segment(account, inside):
    await inside.change("UPDATE clients SET segments = '{equity}' WHERE id = %s", account.id)

    await assert_denied(account, place(**OPTION), "SEGMENT_NOT_ACTIVATED")
    await account.submit(place())


async def test_an_instrument_that_the_firm_forbids_is_denied(account, inside):
    await inside.change("UPDATE instruments SET permitted = false WHERE symbol = 'M&M'")

    await assert_denied(account, place(symbol="M&M", limit_price="2990"), "INSTRUMENT_NOT_PERMITTED")


async def test_a_closed_market_takes_only_cancels(account, calls):
    resting = await account.submit(place(product="CNC"))

    async with market_at(calls, "2027-01-04T17:00+05:30"):
        await assert_denied(account, place(product="CNC"), "MARKET_CLOSED")
        await account.submit(cancel(resting["order_id"]))


@pytest.mark.parametrize("scope", ["global", "client", "algo"])
async def test_a_kill_stops_its_scope_until_it_is_lifted(account, new_account, calls, scope):
    algo_id, bystander = f"{account.id}-ALGO", new_account()
    await account.register_algo(algo_id)
    order = place() | {"algo_id": algo_id}

    async with killed(calls, scope=scope, target={"client": account.id, "algo": algo_id}.get(scope)):
        await assert_denied(account, order, "KILL_SWITCH")
        assert (await account.send(place())).http == (201 if scope == "algo" else 403)
        assert (await bystander.send(place())).http == (403 if scope == "global" else 201)
    await account.submit(order)


async def test_a_missing_ban_list_is_not_an_empty_one(account, calls, inside):
    async def load(content):
        reply = await calls.call("risk", "POST", "/v1/reference", content)
        assert reply.http == 200, reply.body

    await account.set_limits(exposure="20 lakh")
    await inside.change("DELETE FROM reference_data WHERE kind = 'ban_list'")
    await assert_denied(account, place(**FUTURE), "FNO_BAN")

    await load(b"Securities in Ban For Trade Date 04-JAN-2027: NIL\n")
    await account.submit(place(**FUTURE))

    await load(b"Securities in Ban For Trade Date 04-JAN-2027:\n1,SAIL\n")
    await assert_denied(account, place(**FUTURE), "FNO_BAN")


async def test_provenance_is_stored_and_never_shown_to_policy(account, inside):
    provenance = {"user_message": "marker 1", "agent_output": "marker 2", "strategy_id": "marker 3"}
    decision = await inside.decision(
        (await account.submit(place() | {"provenance": provenance}))["decision_id"]
    )

    assert decision["provenance"] == provenance
    assert "marker" not in str(decision["input"])


async def test_an_old_price_denies_until_quotes_come_again(account, calls):
    await account.submit(place())
    await calls.sim("faults", {"reads": "null_data", "paths": ["/quote"]})
    await asyncio.sleep(SETTINGS["quote_age_ms"] / 1000)
    reply = await account.send(place())
    assert ("PRICE_STALE" in reply.codes, len(await account.ledger())) == (True, 1), reply.body

    async def is_taken():
        return (await account.send(place())).http == 201

    await calls.sim("faults", {"clear": True})
    assert await eventually(is_taken)
