"""A lost reply keeps its exposure, is never resent, and ends only on proof or on a person's word."""

import asyncio

import pytest

from gateway.book.book import SLOW_ANSWER_MS
from gateway.drill.calls import cancel, modify, place
from tests.account import eventually
from tests.recovery.trader import buy, sell

SETTINGS = {"reconcile_seconds": 0.5, "unknown_alert_seconds": 0.5, "idle_seconds": 2}
SPOILED = ("drop_reply", "empty_body", "html", "null_data", "truncated", "redirect")


@pytest.fixture(autouse=True)
async def closed_breaker(new_trader):
    """One answered write, so that the lost replies of earlier tests do not add up."""
    await new_trader().fill(buy(1))


async def resolve(rig, order, who="risk", **more):
    path = f"/v1/orders/{order['order_id']}/resolution"
    return await rig.calls.call(who, "POST", path, {"reason": "The broker's desk has no such order.", **more})


@pytest.mark.parametrize("fault", SPOILED)
async def test_an_order_with_a_spoiled_reply_is_found_by_its_tag_and_never_resent(trader, fault):
    first = await trader.lose_reply(place(), fault, "k")
    assert (await trader.settled(place(), "k")).body["order_id"] == first["order_id"]

    found = await trader.reaches(first["order_id"], state="working")

    (sent,) = await trader.ledger()
    assert (sent["order_id"], sent["fields"]["tag"]) == (found["broker_order_id"], first["tag"])
    assert (await trader.submit(place(), "k"))["broker_order_id"] == sent["order_id"]
    assert await trader.denial(place()) == ["DUPLICATE_ORDER"]


async def test_a_time_out_dressed_as_a_refusal_stays_reserved_through_empty_books(rig, trader):
    await trader.set_limits(exposure="5 lakh")
    order = await trader.lose_reply(buy(300, "1495.00"), "timeout_400", seconds=3)
    assert order["status"] == "unknown"

    await eventually(lambda: rig.attention("unknown_orders", trader))
    assert await trader.denial(buy(100, "1495.00")) == ["EXPOSURE_EXCEEDED"]

    await trader.reaches(order["order_id"], state="working")
    assert (await trader.get("/v1/positions"))["exposure"] == "448500.00"
    assert await rig.attention("unknown_orders", trader) == []


async def test_a_twin_of_an_unknown_order_passes_only_when_marked_as_intended(trader, new_trader):
    await trader.lose_reply(place(), "lost")

    assert await trader.denial(place()) == ["DUPLICATE_ORDER"]
    await trader.submit(place(quantity=11))
    await new_trader().submit(place())
    await trader.submit(place() | {"intended_duplicate": True})
    assert [entry["fields"]["quantity"] for entry in await trader.ledger()] == ["10", "11", "10"]


async def test_a_twin_is_denied_while_the_reply_to_a_filled_order_hangs(trader):
    hanging = asyncio.create_task(trader.lose_reply(buy(10), "hang", seconds=3))
    await trader.shows(exposure="15000.00")
    await eventually(trader.quantities)
    await asyncio.sleep(SLOW_ANSWER_MS / 1000)

    assert await trader.denial(buy(10)) == ["DUPLICATE_ORDER"]
    await hanging


async def test_an_unknown_exit_uses_up_the_position(rig, trader):
    await trader.fill(buy(10))
    await rig.suspend(trader)

    await trader.lose_reply(sell(7), "lost")

    assert await trader.denial(sell(4)) == ["CLIENT_INACTIVE"]
    await trader.fill(sell(3))


async def test_a_modify_or_cancel_that_never_arrived_releases_nothing(trader):
    order_id = (await trader.submit(place()))["order_id"]

    changes = modify(order_id, quantity=20), cancel(order_id)
    answers = [await trader.lose_reply(each, "lost") for each in changes]

    assert [each["status"] for each in answers] == ["unknown", "unknown"]
    assert (await trader.get("/v1/positions"))["exposure"] == "29900.00"
    await trader.submit(cancel(order_id))
    await trader.shows(exposure="0.00")


async def test_an_order_that_staff_gave_up_is_revived_if_it_shows_up(rig, trader):
    order = await trader.lose_reply(place(), "timeout_400", seconds=5)
    assert (await resolve(rig, order)).body["state"] == "not_sent"

    # No call keeps the account in use meanwhile, and the kill has to find the order by itself.
    await rig.kill("client", trader.id)

    await eventually(lambda: trader.sent("cancel"))
    await trader.reaches(order["order_id"], state="cancelled")


async def test_only_risk_resolves_an_old_unknown_and_its_reason_is_journalled(rig, trader):
    working = await trader.submit(place(quantity=1))
    order = await trader.lose_reply(place(), "lost", "k")
    (raised,) = await eventually(lambda: rig.attention("unknown_orders", trader))
    refused = [
        await resolve(rig, order, trader.agent),
        await resolve(rig, order, "compliance"),
        await resolve(rig, order, reason=" "),
        await resolve(rig, order, state="filled"),
        await resolve(rig, working),
    ]
    assert (raised["tag"], [each.http for each in refused]) == (order["tag"], [403, 403, 422, 409, 409])

    assert (await resolve(rig, order)).body["state"] == "not_sent"

    assert (await trader.get("/v1/positions"))["exposure"] == "1495.00"
    assert (await trader.settled(place(), "k")).http == 409
    await trader.submit(place())
    (record,) = [
        each for each in await rig.final_records("unknown_resolved") if each["client_id"] == trader.id
    ]
    assert (record["order_id"], record["data"]["origin"]["caller"]["key_id"]) == (
        order["order_id"],
        "demo-risk",
    )
    assert record["data"]["reason"] == "The broker's desk has no such order."


async def test_an_unknown_order_stops_new_risk_from_crossing_it_but_not_an_exit(trader):
    entry = await trader.submit(place(quantity=4, limit_price="1500.00"))
    await trader.reaches(entry["order_id"], state="filled")
    await trader.at_broker("faults", next_write="lost")
    assert (await trader.send(place(quantity=1, limit_price="1501.00"))).http == 202

    assert await trader.denial(place(side="SELL", quantity=5, limit_price="1499.00")) == ["SELF_TRADE"]
    await trader.submit(place(side="SELL", quantity=4, limit_price="1499.00"))
