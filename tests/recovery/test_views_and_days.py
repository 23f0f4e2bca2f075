"""What callers can read of the book, and what becomes of it when the day ends."""

import asyncio
import json
from contextlib import asynccontextmanager

from gateway.drill.calls import cancel, place
from tests.account import eventually, market_at
from tests.recovery.trader import buy, sell

SETTINGS = {"reconcile_seconds": 0.5, "unknown_wait_seconds": 0.5, "unknown_alert_seconds": 0.5}
CALL = {"exchange": "NFO", "symbol": "NIFTY27JAN26000CE", "product": "NRML"}


@asynccontextmanager
async def events(trader, last_id=""):
    """Gives a function that reads on to an order's state, and returns the events up to there."""
    facts = trader.calls.facts
    headers = {"Authorization": f"Bearer {facts['tokens'][trader.agent]}", "Last-Event-ID": last_id}

    async def read_to(order, state):
        seen = []
        async with asyncio.timeout(20):
            while not seen or (seen[-1]["order_id"], seen[-1]["state"]) != (order["order_id"], state):
                lines = (await response.content.readuntil(b"\n\n")).decode().strip().splitlines()
                if "data" in (event := dict(line.split(": ", 1) for line in lines)):
                    seen.append({"id": event["id"], **json.loads(event["data"])})
        return seen

    async with trader.calls.session.get(f"{facts['url']}/v1/events", headers=headers) as response:
        yield read_to


def order_ids(orders):
    return {order["order_id"] for order in orders}


async def test_pages_give_each_order_once_although_orders_change_in_between(trader):
    orders = [await trader.submit(place(quantity=quantity)) for quantity in range(1, 6)]
    pages = [await trader.get("/v1/orders?limit=2")]
    await trader.submit(cancel(orders[0]["order_id"]))
    await trader.submit(place(symbol="M&M", limit_price="2990.00"))

    while pages[-1]["next"]:
        pages.append(await trader.get(f"/v1/orders?limit=2&cursor={pages[-1]['next']}"))

    assert [[each["quantity"] for each in page["items"]] for page in pages] == [[5, 4], [3, 2], [1]]
    await trader.reaches(orders[0]["order_id"], state="cancelled")
    for query in ("state=cancelled", "symbol=M%26M"):
        assert len((await trader.get(f"/v1/orders?{query}"))["items"]) == 1


async def test_an_agent_sees_only_its_own_book_and_staff_see_any(rig, trader, new_trader):
    order, other = await trader.fill(buy(10)), new_trader()
    paths = [f"/v1/{view}?client_id={trader.id}" for view in ("orders", "positions", "events")]

    for path in (f"/v1/orders/{order['order_id']}", *paths):
        assert (await rig.calls.call(other.agent, "GET", path)).http == 404
    assert (await other.get("/v1/orders"))["items"] == []
    assert (await rig.risk("GET", f"/v1/orders/{order['order_id']}"))["filled_quantity"] == 10
    assert (await rig.risk("GET", paths[1]))["items"][0]["quantity"] == 10


async def test_the_stream_holds_only_ones_own_orders_and_resumes_where_it_stopped(trader, new_trader):
    async with events(trader) as read_to:
        await new_trader().submit(place())
        untouched, changed = await trader.submit(place()), await trader.submit(place())
        seen = await read_to(changed, "working")
    assert order_ids(seen) == order_ids([untouched, changed])
    await eventually(lambda: is_confirmed(trader, untouched))
    last = await trader.submit(place())
    async with events(trader) as read_to:
        last_id = (await read_to(last, "working"))[-1]["id"]
    await trader.part_fill(changed, 10)
    await trader.reaches(changed["order_id"], state="filled")

    async with events(trader, last_id) as read_to:
        missed = await read_to(changed, "filled")

    assert untouched["order_id"] not in order_ids(missed)


async def is_confirmed(trader, order):
    return (await trader.get(f"/v1/orders/{order['order_id']}"))["exchange_order_id"]


async def test_a_stream_resumed_after_a_rebuild_misses_nothing(rig, trader):
    order = await trader.submit(place())
    async with events(trader) as read_to:
        last_id = (await read_to(order, "working"))[-1]["id"]
    with rig.redis() as store:
        store.flushall()
    await trader.part_fill(order, 10)
    await trader.submit(place(quantity=1))

    async with events(trader, last_id) as read_to:
        assert (await read_to(order, "filled"))[-1]["filled_quantity"] == 10


async def test_absence_from_the_brokers_book_ends_an_unknown_order_only_after_the_close(rig, trader):
    order = await trader.lose_reply(place(), "lost")
    await eventually(lambda: rig.attention("unknown_orders", trader))
    await trader.fill(buy(1))
    assert (await trader.get(f"/v1/orders/{order['order_id']}"))["state"] == "unknown"

    async with market_at(rig.calls, "2027-01-04T17:00+05:30"):
        await trader.reaches(order["order_id"], state="not_sent")

    assert (await trader.get("/v1/positions"))["exposure"] == "1500.00"


async def test_a_new_day_starts_from_the_brokers_positions_and_keeps_keys_and_kills(rig, trader, new_trader):
    carried = await trader.submit(buy(65, "200.00", **CALL), "k")
    await trader.fill(buy(20, product="CNC"))
    await trader.part_fill(await trader.submit(buy(10, "1490.00")), 10)
    unended, stopped = await trader.submit(place()), new_trader()
    await trader.shows(unrealised_pnl="100.00")
    await rig.kill("client", stopped.id)

    await rig.risk("PUT", "/v1/demo/clock", {"at": "2027-01-05T11:00+05:30"})
    # Until the broker turns its own day, yesterday's fills would be counted twice.
    assert "BOOK_STALE" in (await trader.send(place())).codes
    await rig.calls.sim("next-day", {})

    for _ in ("as opened", "as rebuilt"):
        view = await trader.shows(day="2027-01-05", exposure="13000.00", unrealised_pnl="0.00")
        lines = [
            (each["product"], each["opening_quantity"], each["holding_quantity"]) for each in view["items"]
        ]
        assert lines == [("NRML", 65, 0), ("CNC", 0, 20)]
        assert (await trader.submit(buy(65, "200.00", **CALL), "k"))["order_id"] == carried["order_id"]
        assert await stopped.denial(place()) == ["KILL_SWITCH"]
        with rig.redis() as store:
            store.flushall()
    await trader.fill(sell(65, "200.00", **CALL))
    assert len(await trader.ledger()) == 5
    assert (await trader.get(f"/v1/orders/{carried['order_id']}"))["state"] == "filled"
    assert order_ids(await eventually(lambda: rig.attention("unknown_orders", trader))) == {
        unended["order_id"]
    }
    ending = {"state": "cancelled", "reason": "It is not on the contract note."}
    assert (await rig.risk("POST", f"/v1/orders/{unended['order_id']}/resolution", ending))[
        "state"
    ] == "cancelled"
