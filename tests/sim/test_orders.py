import pytest

from tests.sim.client import FUTURE, pick


@pytest.mark.parametrize(("side", "price"), [("BUY", "1500"), ("BUY", "1510"), ("SELL", "1490")])
async def test_a_limit_at_or_through_the_quote_fills_at_the_quote(sim, side, price):
    order_id = await sim.place(transaction_type=side, price=price, tag="abc")

    row = await sim.row(order_id)
    assert pick(row, "status", "filled_quantity", "average_price", "tag") == ("COMPLETE", 10, 1500, "abc")
    trades = await sim.read("/trades")
    assert [pick(trade, "order_id", "quantity") for trade in trades] == [(order_id, 10)]
    assert await sim.read(f"/orders/{order_id}/trades") == trades


async def test_a_moving_quote_fills_only_the_orders_that_it_reaches(sim):
    near, far = await sim.place(), await sim.place(price="1480")
    sell, cancelled = await sim.place(transaction_type="SELL", price="1505"), await sim.place()
    await sim.cancel(cancelled)

    await sim.move_quote(1494.9)

    statuses = [await sim.status(each) for each in (near, far, sell, cancelled)]
    assert statuses == ["COMPLETE", "OPEN", "OPEN", "CANCELLED"]
    assert (await sim.row(near))["average_price"] == 1494.9


async def test_a_modify_sets_the_total_quantity_and_can_fill(sim):
    order_id = await sim.place()
    await sim.control("fills", order_id=order_id, quantity=4)

    assert (await sim.modify(order_id, quantity=4)).error == (400, "InputException")
    await sim.modify(order_id, quantity=8, price="1500")

    history = await sim.read(f"/orders/{order_id}")
    assert [pick(row, "quantity", "filled_quantity") for row in history] == [(10, 0), (10, 4), (8, 4), (8, 8)]
    assert pick(history[-1], "status", "average_price") == ("COMPLETE", 1497.5)


async def test_a_stop_order_waits_for_its_trigger_and_then_for_its_limit(sim):
    order_id = await sim.place(order_type="SL", trigger_price="1510", price="1512")
    statuses = [await sim.status(order_id)]
    for last_price in ("1490", "1520", "1505"):
        await sim.move_quote(last_price)
        statuses.append(await sim.status(order_id))

    assert statuses == ["TRIGGER PENDING", "TRIGGER PENDING", "OPEN", "COMPLETE"]


async def test_an_ioc_order_that_cannot_fill_is_cancelled(sim):
    row = await sim.row(await sim.place(validity="IOC"))

    assert pick(row, "status", "cancelled_quantity") == ("CANCELLED", 10)


async def test_a_protected_market_order_fills_at_once(sim):
    row = await sim.row(await sim.place(order_type="MARKET", market_protection="-1"))

    assert pick(row, "status", "price", "average_price") == ("COMPLETE", 0, 1500)


@pytest.mark.parametrize(
    "changes",
    [
        {"tradingsymbol": "NOSUCH"},
        {"price": "1495.05"},
        {"price": "NaN"},
        {"price": "-5"},
        {"price": "9" * 40},
        {"price": ""},
        {"quantity": "0"},
        {"quantity": "1.5"},
        {"transaction_type": "buy"},
        {"tag": "x" * 21},
        {"order_type": "MARKET"},
        {"order_type": "MARKET", "market_protection": "0"},
        {"order_type": "SL", "trigger_price": "1510"},
        FUTURE | {"quantity": "64"},
    ],
)
async def test_an_invalid_order_is_refused_but_still_in_the_ledger(sim, changes):
    reply = await sim.try_place(**changes)

    assert reply.error == (400, "InputException")
    assert await sim.truth("orders") == []
    assert [pick(entry, "op", "order_id") for entry in await sim.truth("ledger")] == [("place", None)]


async def test_a_final_or_foreign_order_cannot_be_changed(sim):
    filled, foreign = await sim.place(price="1500"), await sim.as_client("DEMO2").place()

    for order_id in (filled, foreign):
        assert (await sim.cancel(order_id)).error == (400, "OrderException")
        assert (await sim.modify(order_id, quantity=20)).error == (400, "OrderException")
    assert [row["order_id"] for row in await sim.read("/orders")] == [filled]


async def test_a_quote_has_circuit_limits_and_omits_unknown_keys(sim):
    quotes = await sim.read("/quote", params=[("i", "NSE:M&M"), ("i", "NSE:NOSUCH")])

    assert list(quotes) == ["NSE:M&M"]
    limits = pick(quotes["NSE:M&M"], "lower_circuit_limit", "last_price", "upper_circuit_limit")
    assert limits == (2400, 3000, 3600)
