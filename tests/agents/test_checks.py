"""Checking an order, and the largest quantity that would pass."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.drill.calls import cancel, modify, place
from gateway.headroom.check import WAITING_MAX
from gateway.headroom.largest import largest_passing
from gateway.sir.types import QUANTITY_MAX
from tests.agents.ways import codes
from tests.approvals.rig import set_mandate

NIFTY_CALL = {"exchange": "NFO", "symbol": "NIFTY27JAN26000CE", "product": "NRML", "limit_price": "199.00"}


async def check(account, sir):
    reply = await account.calls.call(account.agent, "POST", "/v1/orders/check", sir)
    assert reply.http == 200, reply.body
    return reply.body


async def assert_is_largest(account, largest, step=1, **terms):
    assert (await account.send(place(quantity=largest + step, **terms))).http == 403
    await account.submit(place(quantity=largest, **terms))


async def test_a_check_sends_reserves_and_records_nothing(account, calls):
    answers = [await check(account, place(quantity=300)) for _ in range(3)]

    assert {answer["verdict"] for answer in answers} == {"allow"}
    assert await account.ledger() == []
    assert (await account.get("/v1/orders"))["items"] == []
    assert (await calls.call("risk", "GET", f"/v1/decisions?client_id={account.id}")).body["items"] == []


async def test_the_largest_quantity_passes_and_one_more_does_not(account):
    capped = await check(account, place(quantity=1_000))
    assert (capped["verdict"], capped["largest_quantity"]) == ("deny", 334)
    assert codes(capped) == (await account.send(place(quantity=1_000))).codes

    await account.submit(place(quantity=334))
    await account.submit(place(quantity=300))
    left = (await check(account, place(quantity=1)))["largest_quantity"]
    assert left == 34
    await assert_is_largest(account, left)


async def test_the_largest_quantity_is_in_whole_lots(account):
    largest = (await check(account, place(quantity=100, **NIFTY_CALL)))["largest_quantity"]

    assert largest > 0
    await assert_is_largest(account, largest, 65, **NIFTY_CALL)


async def test_the_largest_quantity_goes_by_the_brokers_margin(account):
    await account.at_broker("funds", cash="30000")
    answer = await check(account, place(quantity=1))

    # The whole value of 21 shares is more than the cash, so only the broker's intraday margin lets this pass.
    assert 21 < answer["largest_quantity"] < 334
    await assert_is_largest(account, answer["largest_quantity"])


@pytest.mark.parametrize("cash", ["10000000", "30000"])
async def test_a_check_gives_the_most_that_waits_for_no_one_also_where_margin_binds(account, cash):
    await account.at_broker("funds", cash=cash)
    await account.set_limits(approval_value="45000")

    answer = await check(account, place(quantity=31))

    assert (answer["verdict"], codes(answer)) == ("hold", ["APPROVAL_NEEDED"])
    assert answer["largest_quantity"] > answer["largest_without_approval"] == 30


async def test_a_check_and_headroom_go_by_the_keys_mandate(account):
    await set_mandate([account], daily_budget="50,000")
    await account.submit(place())

    answer = await check(account, place(quantity=30))

    assert (codes(answer), answer["largest_quantity"]) == (["MANDATE_BUDGET"], 23)
    assert (await account.get("/v1/headroom"))["mandate"]["budget_left"] == "35050.00"


async def test_an_exit_is_sized_by_the_position_and_not_by_the_limits(account):
    order = await account.submit(place(quantity=200, limit_price="1500"))
    await account.reaches(order["order_id"], state="filled")
    await account.set_limits(order_value="1000")

    assert (await check(account, place(side="SELL", limit_price="1501")))["largest_quantity"] == 200


async def test_no_quantity_passes_at_a_bad_price_or_in_an_unknown_instrument(account):
    off_tick, unknown = (
        await check(account, place(limit_price="1495.03")),
        await check(account, place(symbol="NONE")),
    )

    assert (codes(off_tick), off_tick["largest_quantity"]) == (["PRICE_OFF_TICK"], 0)
    assert (codes(unknown), unknown["largest_quantity"]) == (["INSTRUMENT_UNKNOWN"], 0)


async def test_a_modify_and_a_cancel_can_be_checked(account):
    order_id = (await account.submit(place()))["order_id"]

    assert (await check(account, modify(order_id, quantity=20)))["largest_quantity"] == 334
    cancelling = await check(account, cancel(order_id))
    assert (cancelling["verdict"], cancelling["largest_quantity"]) == ("allow", None)
    assert [entry["op"] for entry in await account.ledger()] == ["place"]


async def test_a_flood_of_checks_is_refused_and_orders_still_pass(account, calls):
    checks = [calls.call(account.agent, "POST", "/v1/orders/check", place()) for _ in range(WAITING_MAX * 3)]
    *replies, order = await asyncio.gather(*checks, account.send(place(quantity=3)))

    assert {reply.http for reply in replies} == {200, 429}
    assert order.http == 201


@given(
    st.integers(0, QUANTITY_MAX + 5), st.integers(1, 5_000), st.integers(0, 500), st.integers(1, QUANTITY_MAX)
)
def test_the_search_finds_the_last_whole_lot_that_fits(most, lot, above, start):
    async def fits(quantity):
        return quantity <= most

    expected = min(most, QUANTITY_MAX) // lot * lot
    assert asyncio.run(largest_passing(fits, lot, above, start)) == (expected if expected > above else 0)
