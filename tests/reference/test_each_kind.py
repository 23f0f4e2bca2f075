"""Each kind of file reaches the orders that depend on it, in the right units."""

import gzip
from datetime import date, timedelta

import pytest

from gateway.drill.calls import place
from tests.reference import files
from tests.reference.files import lines
from tests.reference_files.look_alikes import zipped
from tests.rules.desk import denials, fill, nifty_call, sail_future, settled

SETTINGS = {"demo_clients": 20}


@pytest.fixture(autouse=True)
async def with_a_master(desk):
    if not any(each["kind"] == "instrument_master" for each in await desk.loaded()):
        desk.load(zipped({"instruments.csv": files.MASTER}))
        desk.load(gzip.compress(files.BANDS.encode()))


async def test_a_symbol_with_a_hyphen_and_its_other_series_each_resolve_alone(desk):
    await desk.quote("NSE", "BAJAJ-AUTO", "9000", "0.5")
    await desk.quote("NSE", "BAJAJ-AUTO-BE", "9000", "1")
    account = desk.new_account()
    assert (await desk.instrument("NSE", "BAJAJ-AUTO-BE"))["underlying"] == "BAJAJ-AUTO"
    assert await denials(account, place(symbol="BAJAJ-AUTO", limit_price="8999.50")) == []
    assert await denials(account, place(symbol="BAJAJ-AUTO-BE", limit_price="8999")) == [
        "INTRADAY_NOT_ALLOWED"
    ]
    off_tick = place(symbol="BAJAJ-AUTO-BE", limit_price="8999.50", product="CNC")
    assert await denials(account, off_tick) == ["PRICE_OFF_TICK"]
    assert "INSTRUMENT_UNKNOWN" in (await account.send(place(symbol="BAJAJ"))).codes


async def test_a_tick_finer_than_a_paisa_is_kept(desk):
    assert (await desk.instrument("CDS", "USDINR27JANFUT"))["tick"] == "0.0025"


async def test_a_lot_is_that_of_the_contracts_own_month(desk):
    desk.load(lines("UNDERLYING,SYMBOL,JAN-27,FEB-27", "NIFTY 50,NIFTY,65,60", "ACME LTD,ACME,125,"))
    contracts = (
        ("NFO", "NIFTY27JANFUT"),
        ("NFO", "NIFTY27FEBFUT"),
        ("NFO", "ACME27JANFUT"),
        ("BFO", "ACME27JANFUT"),
    )
    assert [(await desk.instrument(*each))["lot"] for each in contracts] == [65, 60, 125, 100]


async def test_a_freeze_limit_binds_only_its_own_underlying_and_exchange(desk):
    desk.load(files.freeze_limits(NIFTY=1_800, ACME=5_000, SAIL=188_000))
    contracts = ("NFO", "NIFTY27JANFUT"), ("NFO", "NIFTYNXT5027JANFUT"), ("BFO", "ACME27JANFUT")
    assert [(await desk.instrument(*each))["largest_order"] for each in contracts] == [1_755, None, None]
    reply = await settled(desk.new_account(), nifty_call(quantity=3_900))
    (remedy,) = (
        each["remedy"] for each in reply.body["reasons"] if each["code"] == "FREEZE_QUANTITY_EXCEEDED"
    )
    assert "1755 + 1755 + 390" in remedy


async def test_a_master_of_expired_contracts_gives_no_current_freeze_limit(desk):
    await desk.quote("NFO", "NIFTYNXT5027JANFUT", "1000", "0.1", kind="future", underlying="NIFTYNXT50")
    order = nifty_call(symbol="NIFTYNXT5027JANFUT", quantity=25, limit_price="999")
    account = desk.new_account()
    old = files.groww_master(("NSE", "NIFTYNXT50", "2026-08-25", 601), ("NSE", "NIFTY", "2030-12-31", 9_001))
    assert "stale already" in desk.load(old)
    assert await denials(account, order) == ["FREEZE_QUANTITY_EXCEEDED"]
    desk.load(
        files.groww_master(("NSE", "NIFTYNXT50", "2027-01-25", 601), ("BSE", "SENSEX", "2027-01-28", 1_001))
    )
    assert await denials(account, order) == []
    assert (await desk.instrument("NFO", "NIFTYNXT5027JANFUT"))["largest_order"] == 600
    assert (await desk.instrument("BFO", "SENSEX27JANFUT"))["largest_order"] == 1_000
    assert "expired on 2026-08-25" in desk.refusal("load", desk.file(old))


async def test_a_commodity_has_no_lot_until_its_contract_size_is_loaded(desk):
    await desk.quote("MCX", "CRUDEOIL27JANFUT", "6000", "1", kind="future", underlying="CRUDEOIL")
    account = desk.new_account()

    async def is_off_lot(barrels):
        order = place(exchange="MCX", symbol="CRUDEOIL27JANFUT", quantity=barrels, limit_price="6000")
        return "QUANTITY_OFF_LOT" in (await account.send(order)).codes

    assert await is_off_lot(100)
    desk.load(lines("exchange,underlying,units,freeze", "MCX,CRUDEOIL,100,10000"))
    assert [await is_off_lot(barrels) for barrels in (1, 100, 150)] == [True, False, True]


async def test_without_circuit_limits_the_band_comes_from_the_list_and_the_last_close(desk):
    await desk.quote("NSE", "ACME", "104")
    await desk.calls.sim("quotes", {"exchange": "NSE", "symbol": "ACME", "lower_limit": 0, "upper_limit": 0})
    desk.load(files.bhavcopy("2027-01-01", ACME="100.00"))
    account = desk.new_account()
    assert await denials(account, place(symbol="ACME", side="SELL", limit_price="105.00")) == []
    assert await denials(account, place(symbol="ACME", side="SELL", limit_price="105.05")) == [
        "PRICE_OUTSIDE_BAND"
    ]
    assert (await desk.instrument("NSE", "ACME"))["band"] == {"lower": "95.00", "upper": "105.00"}


async def test_surveillance_lists_stop_intraday_orders_and_late_stage_buys(desk):
    for symbol in ("SHAKY", "WATCHED"):
        await desk.quote("NSE", symbol, "100")
    account, watched = desk.new_account(), place(symbol="WATCHED", limit_price="99")
    assert "GSM_BUY_NOT_ALLOWED" in await denials(
        account, place(symbol="SHAKY", limit_price="99", product="CNC")
    )
    assert await denials(account, watched) == []
    desk.load(lines("symbol,measure,stage", "WATCHED,ASM,1"))
    assert await denials(account, watched) == ["INTRADAY_NOT_ALLOWED"]


async def test_the_security_list_gives_a_small_company_its_lot_and_sectors_their_names(desk):
    desk.load(lines("SYMBOL,SERIES,MARKET LOT,ISIN NUMBER", "SMALL,SM,1200,INE000B01012"))
    desk.load(lines("Symbol,Industry", "SMALL,Textiles"))
    found = await desk.instrument("NSE", "SMALL-SM")
    assert (found["lot"], found["sector"]) == (1_200, "Textiles")


async def test_a_history_takes_its_symbol_from_its_name_and_grows_with_each_bhavcopy(desk):
    days = (date(2026, 12, 28) + timedelta(days=number) for number in range(5))
    history = lines("Date,Close", *(f"{day},3000" for day in days))
    assert "--symbol" in desk.refusal("load", desk.file(history, "prices.csv"))
    desk.pehra("load", desk.file(history, "daily_M_M.csv"))
    desk.load(files.bhavcopy("2027-01-04", **{"M&M": "3010", "ACME": "100"}))
    (kept,) = (each for each in await desk.loaded() if each["scope"] == "M&M")
    assert (kept["rows"], kept["date"]) == (6, "2027-01-04")


async def test_the_ban_list_the_deltas_and_the_market_wide_limit_each_reach_a_stock_future(desk):
    account = desk.new_account()
    desk.load(files.ban_list("04-JAN-2027"))
    desk.load(lines("symbol,mwpl", "SAIL,46999"))
    assert await denials(account, sail_future()) == ["POSITION_LIMIT_EXCEEDED"]
    desk.load(lines("symbol,mwpl", "SAIL,200000000"))
    await fill(account, sail_future(limit_price="100"))
    desk.load(files.ban_list("04-JAN-2027", "SAIL"))
    assert await denials(account, sail_future()) == ["FNO_BAN"]
    assert await denials(account, place(symbol="SAIL", limit_price="99")) == []
    hedge = sail_future(symbol="SAIL27JAN100PE", limit_price="3.90")
    for delta, codes in (("0.45", ["FNO_BAN"]), ("-0.45", [])):
        desk.load(lines("date,exchange,symbol,delta", f"2027-01-04,NFO,SAIL27JAN100PE,{delta}"))
        assert await denials(account, hedge) == codes
