"""Instruments, circuit limits and after-market orders."""

import aiohttp
import pytest

from brokers.sim.server import serving
from tests.sim.client import RESTING_BUY, SimClient, pick, write_config

INFY = {"exchange": "NSE", "symbol": "INFY"}
VIX = {
    "exchange": "NSE",
    "symbol": "INDIA VIX",
    "kind": "index",
    "last_price": "14",
    "tick": "0.01",
    "lot": 1,
}
CALL = VIX | {"symbol": "CALL", "kind": "call", "strike": "100"}


async def quote(sim, symbol="INFY"):
    return (await sim.read("/quote", params={"i": f"NSE:{symbol}"}))[f"NSE:{symbol}"]


async def limits(sim, symbol="INFY"):
    row = await quote(sim, symbol)
    return row.get("lower_circuit_limit"), row.get("upper_circuit_limit")


async def place_after_market(sim, **changes):
    return (await sim.request("POST", "/orders/amo", data=RESTING_BUY | changes)).json["data"]["order_id"]


async def test_an_index_is_quoted_without_limits_and_cannot_be_traded(sim):
    await sim.control("instruments", **VIX)

    assert await limits(sim, "INDIA VIX") == (None, None)
    assert (await sim.try_place(tradingsymbol="INDIA VIX", price="14")).error == (400, "InputException")


async def test_an_options_limits_are_wide(sim):
    await sim.control("instruments", **CALL)

    assert await limits(sim, "CALL") == (0.01, 140)


async def test_a_limit_stays_pinned_or_removed_until_it_is_released(sim):
    await sim.control("quotes", **INFY, lower_limit="1400")
    await sim.control("quotes", **INFY, upper_limit=0)
    await sim.move_quote("2000")
    assert await limits(sim) == (1400, None)

    await sim.control("quotes", **INFY, lower_limit=None, upper_limit=None)

    assert await limits(sim) == (1600, 2400)


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("quotes", INFY),
        ("quotes", INFY | {"lower_limit": -1}),
        ("quotes", INFY | {"symbol": "NOSUCH", "lower_limit": 1}),
        ("instruments", VIX | INFY),
        ("instruments", VIX | {"kind": "put"}),
        ("instruments", VIX | {"strikes": 1}),
        ("funds", {"client": "DEMO1", "cash": "NaN"}),
    ],
)
async def test_a_bad_arrangement_is_refused(sim, route, body):
    assert (await sim.request("POST", f"/sim/{route}", json=body)).status == 400


async def test_the_wrong_instrument_fault_gives_another_row_under_the_name_asked_for(sim):
    other = pick(await quote(sim, "M&M"), "instrument_token", "last_price")
    await sim.control("faults", reads="wrong_instrument")

    assert pick(await quote(sim), "instrument_token", "last_price") == other


async def test_an_after_market_order_rests_and_goes_live_once_under_its_own_id(sim):
    filling, resting = await place_after_market(sim, price="1500"), await place_after_market(sim)
    cancelled = await place_after_market(sim)
    await sim.cancel(cancelled)
    await sim.move_quote("1499")
    assert await sim.status(filling) == "AMO REQ RECEIVED"

    await sim.control("next-day")
    assert [await sim.status(each) for each in (filling, resting, cancelled)] == ["COMPLETE", "OPEN", None]

    await sim.control("next-day")
    assert await sim.read("/orders") == []


async def test_instruments_limits_cash_and_waiting_orders_survive_a_restart(tmp_path):
    async def state(sim):
        return await limits(sim, "CALL"), await sim.read("/user/margins"), await sim.read("/orders")

    write_config(tmp_path)
    async with serving(tmp_path, 0) as url, aiohttp.ClientSession(url) as http:
        sim = SimClient(http)
        await sim.control("instruments", **CALL)
        await sim.control("quotes", exchange="NSE", symbol="CALL", upper_limit="20")
        await sim.control("funds", client="DEMO1", cash="50000")
        await place_after_market(sim)
        await sim.control("next-day")
        await place_after_market(sim)
        before = await state(sim)

    async with serving(tmp_path, 0) as url, aiohttp.ClientSession(url) as http:
        assert await state(SimClient(http)) == before


async def test_an_order_logged_without_the_newest_field_is_still_read(tmp_path):
    write_config(tmp_path)
    terms = '["NSE","INFY","BUY","MIS",10,"1495","0","LIMIT","DAY","regular",0,"0",null]'
    order = f'["Order","1","DEMO1",{terms},1.0,1.0,false,"open",0,"0",false,false,null,null]'
    (tmp_path / "log.jsonl").write_text(f"[{order}]\n")

    async with serving(tmp_path, 0) as url, aiohttp.ClientSession(url) as http:
        assert await SimClient(http).status("1") == "OPEN"
