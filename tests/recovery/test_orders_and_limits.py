"""The book follows the broker, limits hold against races, and exits pass over them."""

import asyncio
from datetime import datetime

import pytest

from gateway.drill.calls import cancel, modify, place
from tests.account import eventually
from tests.recovery.trader import INFY, buy, sell

SETTINGS = {"reconcile_seconds": 0.5, "idle_seconds": 1}


async def reads_pass(trader, count=2):
    for _ in range(count):
        before = (await trader.get("/v1/positions"))["as_of"]

        async def is_newer(before=before):
            as_of = (await trader.get("/v1/positions"))["as_of"]
            return as_of and datetime.fromisoformat(as_of) > datetime.fromisoformat(before)

        await eventually(is_newer)


@pytest.mark.parametrize("price", ["1495.00", "1500.00"], ids=["resting", "filling"])
async def test_of_nine_simultaneous_orders_of_three_lakh_exactly_three_reach_the_broker(trader, price):
    replies = await asyncio.gather(
        *(trader.settled(buy(200, price) | {"intended_duplicate": True}) for _ in range(9))
    )

    assert sorted(reply.codes for reply in replies) == [[]] * 3 + [["EXPOSURE_EXCEEDED"]] * 6
    assert len(await trader.ledger()) == 3


async def test_simultaneous_modifies_cannot_pass_the_limit_together(trader):
    orders = [await trader.submit(place(quantity=1)) for _ in range(4)]

    await asyncio.gather(*(trader.settled(modify(each["order_id"], quantity=300)) for each in orders))

    assert len(await trader.sent("modify")) == 2


async def test_a_modify_frees_room_only_once_the_brokers_book_shows_it(trader):
    order_id = (await trader.submit(place(quantity=330)))["order_id"]
    await trader.submit(place(quantity=320))
    await trader.at_broker("faults", next_write="ignored")

    await trader.submit(modify(order_id, quantity=100, limit_price="1499.00"))
    await reads_pass(trader)

    assert (await trader.get("/v1/positions"))["exposure"] == f"{330 * 1499 + 320 * 1495}.00"
    assert await trader.denial(place(quantity=200)) == ["EXPOSURE_EXCEEDED"]
    await trader.submit(modify(order_id, quantity=90))
    await trader.reaches(order_id, quantity=90, unconfirmed_changes=[])
    await trader.submit(place(quantity=200))


async def test_a_success_that_turns_into_a_rejection_is_released_once(trader):
    await trader.submit(place(quantity=1))
    order = await trader.lose_reply(buy(10), "late_reject", "k")

    await trader.reaches(order["order_id"], state="rejected", filled_quantity=0)
    await reads_pass(trader, 1)

    assert (await trader.get("/v1/positions"))["exposure"] == "1495.00"
    assert await trader.quantities() == {}
    assert (await trader.settled(buy(10), "k")).http == 424


async def test_stale_rows_take_back_neither_a_fill_nor_a_modify(trader):
    await trader.at_broker("faults", reads="stale")
    changed, filling = await trader.submit(place()), await trader.submit(place())
    for quantity in (4, 30):
        await trader.submit(modify(changed["order_id"], quantity=quantity))
    for quantity in (4, 6):
        await trader.part_fill(filling, quantity)
    await trader.reaches(filling["order_id"], state="filled")
    await trader.reaches(changed["order_id"], quantity=30)

    for _ in range(3):
        await reads_pass(trader, 1)
        (line,) = (await trader.get("/v1/positions"))["items"]
        assert (line["quantity"], line["open_buy_quantity"]) == (10, 30)


async def test_a_slow_cancel_stays_reserved_and_its_late_fill_is_booked(trader):
    order = await trader.submit(place(quantity=20))
    await trader.lose_reply(cancel(order["order_id"]), "slow_cancel", seconds=2.5)
    await trader.part_fill(order, 5)

    await trader.reaches(order["order_id"], state="working", filled_quantity=5)
    assert (await trader.get("/v1/positions"))["items"][0]["open_buy_quantity"] == 15

    await trader.reaches(order["order_id"], state="cancelled", filled_quantity=5)
    assert (await trader.get("/v1/positions"))["exposure"] == "7500.00"


async def test_a_fill_is_found_although_its_push_was_lost(trader):
    await trader.at_broker("faults", pushes=False)
    order = await trader.submit(place())
    await reads_pass(trader, 1)

    await trader.part_fill(order, 10)

    assert (await trader.reaches(order["order_id"], state="filled"))["average_price"] == "1495.00"


async def test_orders_placed_outside_count_towards_the_limit(trader):
    await trader.outside("BUY", 300, "1500.00")
    await trader.submit(place(quantity=1))
    await trader.outside("BUY", 300, "1490.00")
    await trader.shows(exposure=f"{300 * 1500 + 300 * 1490 + 1495}.00")
    # An outside order leaves the free funds unknown, until an order that needs them has them read.
    await trader.submit(place(quantity=2))

    assert await trader.denial(place(quantity=70)) == ["EXPOSURE_EXCEEDED"]
    origins = [order["origin"] for order in (await trader.get("/v1/orders"))["items"]]
    assert sorted(origins) == ["agent", "agent", "outside", "outside"]


async def test_an_opening_position_counts_and_its_profit_runs_from_the_last_close(trader):
    await trader.at_broker("positions", **INFY, quantity=-600, price="1490.00")

    assert await trader.denial(sell(70)) == ["EXPOSURE_EXCEEDED"]
    await trader.part_fill(await trader.submit(buy(100, "1480.00")), 100)

    view = await trader.shows(realised_pnl="1000.00", unrealised_pnl="-5000.00", exposure="750000.00")
    assert [(line["quantity"], line["opening_quantity"]) for line in view["items"]] == [(-500, -600)]


async def test_exits_and_cancels_pass_over_every_limit_and_nothing_larger_does(rig, trader):
    await trader.at_broker("positions", **INFY, quantity=900)
    await trader.set_limits(order_value=1, exposure=1)
    await rig.suspend(trader)

    assert {"ORDER_VALUE_EXCEEDED", "EXPOSURE_EXCEEDED"} <= {*await trader.denial(sell(901))}
    assert "EXPOSURE_EXCEEDED" in await trader.denial(sell(900, product="CNC"))
    order_id = (await trader.submit(sell(900, "1510.00")))["order_id"]
    assert "EXPOSURE_EXCEEDED" in await trader.denial(sell(1))
    assert (await trader.settled(modify(order_id, quantity=901))).http == 403
    await trader.submit(modify(order_id, limit_price="1520.00"))
    await trader.submit(cancel(order_id))
    await trader.reaches(order_id, state="cancelled")
    await trader.fill(sell(900))
    assert await trader.quantities() == {}


async def test_simultaneous_exits_close_a_position_once(rig, trader):
    await trader.fill(buy(10))
    await trader.set_limits(exposure=1)

    await asyncio.gather(*(trader.settled(sell(10) | {"intended_duplicate": True}) for _ in range(5)))

    assert [entry["fields"]["transaction_type"] for entry in await trader.ledger()] == ["BUY", "SELL"]


async def test_selling_holdings_is_an_exit_up_to_what_is_held(rig, trader):
    await trader.at_broker("holdings", exchange="NSE", symbol="INFY", quantity=1_000)
    await trader.set_limits(exposure="1 lakh")

    await trader.fill(sell(600, product="CNC"))

    assert await trader.denial(sell(401, product="CNC")) == ["INSUFFICIENT_HOLDINGS", "ORDER_VALUE_EXCEEDED"]
    await trader.fill(sell(400, product="CNC"))
    assert (await trader.get("/v1/positions"))["exposure"] == "0.00"
