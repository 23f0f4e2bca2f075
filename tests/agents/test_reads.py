"""Headroom, funds, holdings, quotes and the search for instruments."""

import pytest

from gateway import refusals
from gateway.drill.calls import place
from gateway.market.browsing import IN_ALL_MAX, PER_CALLER_MAX, Browsing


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


def test_looking_at_quotes_is_bounded_for_each_client_and_in_all():
    class Clock:
        at_ms = 0

        def now_ms(self):
            return self.at_ms

    def keys(client):
        return [("NSE", f"{client}-{number}") for number in range(PER_CALLER_MAX)]

    browsing = Browsing(clock := Clock())
    browsing.admit("0", keys(0))
    with pytest.raises(refusals.Refused, match="for one client"):
        browsing.admit("0", [("NSE", "another")])
    for client in range(IN_ALL_MAX // PER_CALLER_MAX):
        browsing.admit(str(client), keys(client))
    with pytest.raises(refusals.Refused, match="in all"):
        browsing.admit("late", [("NSE", "another")])
    clock.at_ms = 61_000
    browsing.admit("0", [("NSE", "another")])
