"""Failed reads, mismatches, logins, idle accounts and the breaker."""

import asyncio

import pytest

from brokers.breaker import FAILURES_TO_OPEN
from gateway.drill.calls import cancel, place
from tests.account import eventually
from tests.kite.program import Program
from tests.recovery.trader import INFY, buy, sell

SETTINGS = {"reconcile_seconds": 0.3, "book_age_ms": 2_000, "mismatch_seconds": 0.5, "idle_seconds": 1}


async def until_stale(trader):
    """The order is off the tick, so it is denied either way."""

    async def is_stale():
        return "BOOK_STALE" in (await trader.send(place(limit_price="1495.01"))).codes

    await eventually(is_stale)


async def until_idle(rig, trader):
    with rig.redis() as store:
        (watched,) = store.keys("*:watched") or [""]
        await eventually(lambda: not store.hexists(watched, trader.id))


async def test_a_failed_read_is_no_flat_account_and_blocks_neither_exit_nor_cancel(trader):
    await trader.at_broker("positions", **INFY, quantity=600)
    resting = await trader.submit(place())
    await trader.at_broker("faults", reads="error", paths=["/portfolio/positions"])
    await until_stale(trader)

    assert "BOOK_STALE" in (await trader.send(buy(1))).codes
    assert "BOOK_STALE" in (await trader.send(sell(601))).codes
    assert (await trader.send(cancel(resting["order_id"]))).http == 201
    assert (await trader.send(sell(600))).http == 201
    assert [entry["op"] for entry in await trader.ledger()] == ["place", "cancel", "place"]


@pytest.mark.parametrize(
    ("fault", "path"),
    [("null_data", "/portfolio/positions"), ("html", "/orders"), ("error", "/portfolio/holdings")],
)
async def test_an_account_that_was_never_read_whole_takes_no_order(trader, fault, path):
    await trader.at_broker("faults", reads=fault, paths=[path])

    assert "BOOK_STALE" in (await trader.send(place())).codes

    assert await trader.ledger() == []
    await trader.at_broker("faults", reads=None)
    await trader.submit(place())


async def test_the_opening_position_alone_makes_no_exit(rig, trader):
    await trader.at_broker("positions", **INFY, quantity=5)
    await trader.at_broker("faults", reads="html", paths=["/orders"])

    assert "BOOK_STALE" in (await trader.send(sell(5))).codes

    assert (await trader.ledger(), await rig.attention("unread_rows", trader)) == ([], [])
    await trader.at_broker("faults", reads=None)
    await trader.submit(sell(5))


async def test_a_position_on_an_exchange_spelt_another_way_is_an_error_and_no_flat_account(trader):
    await trader.at_broker("positions", **INFY | {"exchange": "NSE_EQ"}, quantity=1)

    assert "BOOK_STALE" in (await trader.send(sell(2))).codes
    positions = await trader.get("/v1/positions")
    assert (positions["unread"], positions["as_of"]) == (["INFY"], None)


async def test_a_row_that_cannot_be_read_is_reported_and_withholds_only_its_own_exits(rig, trader):
    for line in (INFY, INFY | {"exchange": "NSE_EQ"}, INFY | {"symbol": "M&M"}, INFY | {"exchange": "NCO"}):
        await trader.at_broker("positions", **line, quantity=5)

    assert "POSITION_MISMATCH" in (await trader.send(sell(5))).codes
    assert (await trader.send(place(symbol="M&M", limit_price="2990.00"))).http == 503
    await trader.submit(place(symbol="M&M", side="SELL", quantity=5, limit_price="3000.00"))

    (row,) = await rig.attention("unread_rows", trader)
    assert (row["name"], row["source"], row["withholds_exits"]) == ("INFY", "positions", True)
    assert len(await trader.ledger()) == 1


async def test_a_kite_program_still_sees_what_can_be_read_but_nothing_stale(trader):
    for line in (INFY | {"exchange": "NSE_EQ"}, INFY | {"symbol": "M&M"}):
        await trader.at_broker("positions", **line, quantity=5)
    program = Program(trader)

    assert [each["tradingsymbol"] for each in (await program.positions())["net"]] == ["M&M"]

    async def fails():
        (answer,) = await asyncio.gather(program.orders(), return_exceptions=True)
        return "not been read lately" in str(answer)

    await trader.at_broker("faults", reads="error", paths=["/portfolio/positions"])
    await eventually(fails)


async def test_one_unreadable_account_does_not_open_the_breaker_for_others(trader):
    await trader.at_broker("faults", reads="html", paths=["/orders"])

    for _ in range(2 * FAILURES_TO_OPEN):
        assert (await trader.send(place())).http == 503
        assert (await trader.calls.call(None, "GET", "/readyz")).body["parts"]["broker"] == "ok"


async def test_a_position_in_an_unknown_instrument_stops_new_risk_and_is_reported(rig, trader):
    await trader.at_broker("positions", **INFY | {"symbol": "INFY-EQ"}, quantity=1, price="1500.00")

    assert await trader.denial(place()) == ["POSITION_MISMATCH"]
    assert [each["symbol"] for each in await rig.attention("unmapped_positions", trader)] == ["INFY-EQ"]


async def test_a_lasting_mismatch_stops_new_risk_until_risk_takes_the_brokers_figure(rig, trader, new_trader):
    await trader.fill(buy(10))
    await trader.at_broker("positions", **INFY, quantity=6, overnight=False)

    (found,) = await eventually(lambda: rig.attention("mismatches", trader))

    assert (found["book_quantity"], found["broker_quantity"]) == (10, 6)
    assert await trader.denial(place()) == await trader.denial(sell(7)) == ["POSITION_MISMATCH"]
    await trader.submit(sell(6, "1510.00"))
    await new_trader().submit(place())

    async def resolve(who, quantity):
        asked = {**INFY, "broker_quantity": quantity, "reason": "Four were converted."}
        return (await rig.calls.call(who, "POST", f"/v1/clients/{trader.id}/mismatch-resolution", asked)).http

    assert [await resolve(trader.agent, 6), await resolve("risk", 7), await resolve("risk", 6)] == [
        403,
        409,
        200,
    ]
    assert await trader.quantities() == {"INFY": 6}
    await trader.submit(place())


async def test_a_dead_login_is_denied_as_such_and_a_new_token_works_without_a_restart(rig, trader):
    resting = await trader.submit(place())
    fresh = await trader.at_broker("sessions")
    await eventually(lambda: rig.attention("expired_broker_sessions", trader))

    assert "BROKER_SESSION_EXPIRED" in (await trader.send(place())).codes
    path = f"/v1/clients/{trader.id}/broker-session"
    assert (await rig.calls.call("risk", "PUT", path, {"access_token": "a mistyped token"})).http == 422
    assert (await rig.calls.call(trader.agent, "PUT", path, fresh)).http == 403
    assert len(await trader.ledger()) == 1

    await rig.risk("PUT", path, fresh)

    await trader.submit(cancel(resting["order_id"]))
    await trader.fill(buy(1))
    assert await rig.attention("expired_broker_sessions", trader) == []


async def test_a_login_past_its_time_is_not_tried(rig, trader):
    await trader.submit(place())

    await rig.change("UPDATE broker_logins SET expires_ms = 1 WHERE client_id = %s", trader.id)

    assert "BROKER_SESSION_EXPIRED" in (await trader.send(place())).codes
    assert len(await trader.ledger()) == 1


async def test_an_idle_account_is_left_alone_and_is_read_before_its_next_order(rig, trader, new_trader):
    busy = new_trader()
    await busy.submit(place())
    await trader.submit(cancel((await trader.submit(place()))["order_id"]))
    await until_idle(rig, trader)

    for each in (trader, busy):
        await each.outside("BUY", 650, "1490.00")
    with rig.redis() as store:
        rows = [store.keys(f"*:rows:{each.id}")[0] for each in (trader, busy)]
        await busy.shows(exposure=f"{650 * 1490 + 14_950}.00")
        # The account and its own order, and for the busy one the outside order too.
        assert list(map(store.hlen, rows)) == [2, 3]

    assert await trader.denial(place(quantity=30)) == ["EXPOSURE_EXCEEDED"]


async def test_an_open_breaker_fails_new_orders_fast_and_holds_back_no_cancel_or_exit(trader):
    await trader.fill(buy(10))
    resting = await trader.submit(place())
    await trader.at_broker("faults", next_write="lost", count=100)
    for quantity in range(1, FAILURES_TO_OPEN + 1):
        await trader.settled(place(quantity=quantity))

    refused = await trader.send(place(quantity=20))
    tried = [await trader.send(each) for each in (cancel(resting["order_id"]), sell(10))]

    assert (refused.http, refused.body["reasons"][0]["observed"]) == (503, "broker")
    assert [each.body["status"] for each in tried] == ["unknown", "unknown"]
    assert len(await trader.ledger()) == 2 + FAILURES_TO_OPEN + 2
    await trader.calls.sim("faults", {"clear": True})
    await trader.submit(place(quantity=20))


async def test_an_order_of_unknown_size_denies_new_risk_and_blocks_no_exit(trader):
    gold = {"exchange": "MCX", "symbol": "GOLD27FEBFUT"}
    await trader.calls.sim("instruments", gold | {"last_price": "90000", "tick": "1", "lot": 100})
    await trader.at_broker("positions", **INFY, quantity=5)
    await trader.at_broker("outside-orders", **gold, side="BUY", quantity=100, price="80000", product="NRML")

    async def is_stopped():
        return "POSITION_MISMATCH" in (await trader.send(place(limit_price="1495.01"))).codes

    await eventually(is_stopped)
    assert (await trader.send(sell(5))).http == 201
