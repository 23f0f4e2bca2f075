import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.drill.calls import cancel, modify, place
from gateway.headroom.check import WAITING_MAX
from gateway.headroom.largest import largest_passing
from gateway.market.browsing import IN_ALL_MAX, PER_CALLER_MAX, Browsing
from gateway.refusals import Refused
from gateway.sir.types import QUANTITY_MAX

NIFTY_CALL = {"exchange": "NFO", "symbol": "NIFTY27JAN26000CE", "product": "NRML", "limit_price": "199.00"}


async def check(account, sir):
    reply = await account.calls.call(account.agent, "POST", "/v1/orders/check", sir)
    assert reply.http == 200, reply.body
    return reply.body


def codes(answer):
    return [reason["code"] for reason in answer["reasons"]]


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


async def test_headroom_falls_by_what_is_working(account):
    await account.submit(place(quantity=100))
    answer = await account.get("/v1/headroom")
    items = {item.pop("name"): item for item in answer["items"]}

    assert items["exposure"] == {"limit": "1000000.00", "used": "149500.00", "remaining": "850500.00"}
    assert items["security_value:INFY"]["used"] == "149500.00"
    assert (items["trading_value:SELL"]["used"], items["orders_per_day"]["used"]) == ("0.00", 1)
    assert answer["each_order"]["order_value"] == "500000.00"


async def test_funds_and_holdings_are_the_brokers(account):
    await account.at_broker("funds", cash="250000")
    await account.at_broker("holdings", exchange="NSE", symbol="INFY", quantity=40)
    await account.submit(place(side="SELL", product="CNC", quantity=15, limit_price="1505"))

    assert (await account.get("/v1/funds"))["free"] == "250000.00"
    (held,) = (await account.get("/v1/holdings"))["items"]
    assert (held["symbol"], held["quantity"], held["open_sell_quantity"]) == ("INFY", 40, 15)


async def test_a_quote_has_its_age_tick_and_band(account):
    infy, mahindra = (await account.get("/v1/quotes?instruments=NSE:INFY,NSE:M%26M"))["items"]

    assert (infy["last_price"], mahindra["last_price"], infy["tick"]) == ("1500.00", "3000.00", "0.10")
    assert float(infy["band"]["lower"]) < 1500 < float(infy["band"]["upper"])
    assert (infy["stale"], 0 <= infy["age_ms"] <= 5_000) == (False, True)


@pytest.mark.parametrize("instruments", ["NSE:NONE", "INFY", "NSE:INFY,", "XX:INFY"])
async def test_a_quote_of_no_instrument_is_refused(account, instruments):
    reply = await account.calls.call(account.agent, "GET", f"/v1/quotes?instruments={instruments}")

    assert (reply.http, reply.codes) == (404, ["NOT_FOUND"])


async def test_instruments_are_found_by_parts_of_their_symbols(account):
    async def found(query):
        answer = await account.get(f"/v1/instruments?{query}")
        return [item["symbol"] for item in answer["items"]], answer["more"]

    assert await found("q=sail&limit=2") == (["SAIL", "SAIL27JANFUT"], True)
    assert await found("q=nifty+26500+ce") == (["NIFTY27JAN26500CE"], False)
    assert await found("q=sail&exchange=BSE") == ([], False)


@given(
    st.integers(0, QUANTITY_MAX + 5), st.integers(1, 5_000), st.integers(0, 500), st.integers(1, QUANTITY_MAX)
)
def test_the_search_finds_the_last_whole_lot_that_fits(most, lot, above, start):
    async def fits(quantity):
        return quantity <= most

    expected = min(most, QUANTITY_MAX) // lot * lot
    assert asyncio.run(largest_passing(fits, lot, above, start)) == (expected if expected > above else 0)


def test_looking_at_quotes_is_bounded_for_each_client_and_in_all():
    class Clock:
        at_ms = 0

        def now_ms(self):
            return self.at_ms

    def keys(client):
        return [("NSE", f"{client}-{number}") for number in range(PER_CALLER_MAX)]

    browsing = Browsing(clock := Clock())
    browsing.admit("0", keys(0))
    with pytest.raises(Refused, match="for one client"):
        browsing.admit("0", [("NSE", "another")])
    for client in range(IN_ALL_MAX // PER_CALLER_MAX):
        browsing.admit(str(client), keys(client))
    with pytest.raises(Refused, match="in all"):
        browsing.admit("late", [("NSE", "another")])
    clock.at_ms = 61_000
    browsing.admit("0", [("NSE", "another")])
