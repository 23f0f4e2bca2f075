import time

import pytest

from tests.sim.client import FUTURE, RESTING_BUY, pick

INFY = {"client": "DEMO1", "exchange": "NSE", "symbol": "INFY"}


async def test_the_ledger_lists_every_write_as_it_was_received(sim):
    started_at = time.time()
    order_id = await sim.place(tradingsymbol="M&M", algo_id="99999")
    await sim.modify(order_id, quantity=5)
    await sim.request("DELETE", f"/orders/regular/{order_id}", params={"algo_id": "99999"})
    refused = await sim.as_client("DEMO2", token="wrong").try_place()

    ledger = await sim.truth("ledger")
    assert refused.error == (403, "TokenException")
    assert [pick(entry, "op", "client", "order_id", "fields") for entry in ledger] == [
        ("place", "DEMO1", order_id, RESTING_BUY | {"tradingsymbol": "M&M", "algo_id": "99999"}),
        ("modify", "DEMO1", order_id, {"quantity": "5"}),
        ("cancel", "DEMO1", order_id, {"algo_id": "99999"}),
        ("place", "DEMO2", None, RESTING_BUY),
    ]
    assert all(started_at <= entry["at"] <= time.time() for entry in ledger)
    assert await sim.truth("ledger", client="DEMO1", since=1) == ledger[1:3]


async def test_an_outside_order_is_in_the_book_and_not_in_the_ledger(sim):
    answer = await sim.control("outside-orders", **INFY, side="BUY", quantity=3, price=1495, product="MIS")

    assert pick(await sim.row(answer["order_id"]), "status", "tag") == ("OPEN", None)
    assert [pick(row, "outside", "ended_at") for row in await sim.truth("orders")] == [(True, None)]
    assert await sim.truth("orders", client="DEMO2") == []
    assert await sim.truth("ledger") == []


async def test_a_position_is_the_overnight_quantity_plus_the_fills(sim):
    await sim.control("positions", **INFY, product="MIS", quantity=30, price="1400")
    await sim.place(price="1500")

    positions = await sim.read("/portfolio/positions")
    names = ("quantity", "overnight_quantity", "average_price", "close_price", "pnl")
    assert pick(positions["net"][0], *names) == (40, 30, 1425, 1400, 3000)
    assert pick(positions["day"][0], *names) == (10, 0, 1500, 1400, 0)


async def test_an_adjustment_changes_only_the_net_quantity(sim):
    await sim.place(price="1500")
    await sim.control("positions", **INFY, product="MIS", quantity=25, overnight=False)
    await sim.control("positions", **INFY | {"exchange": "NSE_EQ"}, product="MIS", quantity=-1)

    names = ("exchange", "quantity", "overnight_quantity", "day_buy_quantity")
    rows = [pick(row, *names) for row in await sim.net_positions()]
    assert rows == [("NSE", 25, 0, 10), ("NSE_EQ", -1, -1, 0)]


async def test_a_delivery_sale_uses_up_the_holding(sim):
    await sim.control("holdings", **INFY, quantity=25)
    await sim.place(transaction_type="SELL", product="CNC")

    [holding] = await sim.read("/portfolio/holdings")
    assert pick(holding, "opening_quantity", "quantity", "used_quantity") == (25, 15, 10)


async def test_the_next_day_carries_over_what_a_broker_would(sim):
    await sim.place()
    await sim.place(price="1500")
    await sim.place(price="1500", product="CNC")
    await sim.place(**FUTURE)
    await sim.move_quote("1520")
    assert len(await sim.read("/orders")) == 4

    await sim.control("next-day")
    await sim.move_quote("1400")

    assert await sim.read("/orders") == await sim.read("/trades") == []
    assert [pick(row, "product", "overnight_quantity") for row in await sim.net_positions()] == [("NRML", 65)]
    [holding] = await sim.read("/portfolio/holdings")
    assert pick(holding, "quantity", "average_price", "close_price") == (10, 1500, 1520)
    assert len(await sim.truth("ledger")) == 4


async def test_ending_a_login_retires_its_token(sim):
    token = (await sim.control("sessions", client="DEMO1"))["access_token"]

    assert (await sim.request("GET", "/orders")).error == (403, "TokenException")
    assert (await sim.as_client("DEMO1", token).read("/user/margins"))["equity"]["net"] == 10_000_000


@pytest.mark.parametrize(
    ("route", "body", "named"),
    [
        ("quotes", {"exchange": "NSE", "symbol": "NOSUCH", "last_price": 1}, "NOSUCH"),
        ("quotes", {"exchange": "NSE", "symbol": "INFY", "last_price": "NaN"}, "last_price"),
        ("quotes", {"exchange": "NSE", "symbol": "INFY"}, "last_price"),
        ("faults", {"next_write": "explode"}, "explode"),
        ("faults", {"next_wirte": "lost"}, "next_wirte"),
        ("faults", {}, "next_write"),
        ("fills", {"order_id": "404", "quantity": 1}, "404"),
        ("holdings", INFY | {"quantity": -1}, "quantity"),
    ],
)
async def test_bad_control_input_gets_a_400_that_names_the_mistake(sim, route, body, named):
    reply = await sim.request("POST", f"/sim/{route}", json=body)

    assert reply.status == 400
    assert named in reply.json["error"]
