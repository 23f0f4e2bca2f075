"""As the days pass, old data denies only the orders that depend on it. The clock only moves forward here."""

from gateway.drill.calls import place
from tests.reference import files
from tests.reference.files import ban_list, lines
from tests.rules.desk import denials, fill, nifty_call, sail_future

SETTINGS = {"demo_clients": 8}


async def test_a_later_ban_list_waits_for_its_date_and_holds_for_that_date_only(desk):
    account = desk.new_account()
    desk.load(ban_list("04-JAN-2027"))
    assert "waits for its date" in desk.load(ban_list("05-JAN-2027", "SAIL"))
    await fill(account, sail_future(limit_price="100"))
    await desk.move_to("2027-01-05T11:00")
    assert await denials(account, sail_future()) == ["FNO_BAN"]
    assert await desk.warnings() == ""
    desk.load(lines("date,exchange,symbol,delta", "2027-01-04,NFO,SAIL27JAN100PE,-0.4"))
    desk.load(ban_list("06-JAN-2027", "SAIL"))
    await desk.move_to("2027-01-06T11:00")
    assert "No deltas are loaded" in await desk.warnings()
    assert await denials(account, sail_future(symbol="SAIL27JAN100PE", limit_price="3.90")) == ["FNO_BAN"]

    await desk.move_to("2027-01-08T11:00")
    desk.load(ban_list("11-JAN-2027"))
    assert (await desk.instrument("NFO", "SAIL27JANFUT"))["banned"] is None
    assert "No ban_list is loaded for 2027-01-08" in await desk.warnings()
    assert await denials(account, sail_future()) == ["FNO_BAN"]
    assert await denials(account, nifty_call()) == []
    assert await denials(account, sail_future(side="SELL", limit_price="101")) == []


async def test_a_stale_master_or_band_list_denies_new_orders_in_its_shares_and_never_an_exit(desk):
    await desk.move_to("2027-01-08T11:00")
    await desk.quote("NSE", "ACME", "100")
    desk.load(files.MASTER)
    desk.load(files.BANDS)
    account, acme = desk.new_account(), {"symbol": "ACME", "product": "CNC"}
    await fill(account, place(**acme, limit_price="100"))
    await desk.move_to("2027-01-12T11:00")
    assert await denials(account, place(**acme, limit_price="99")) == []

    await desk.move_to("2027-01-13T11:00")
    warnings = await desk.warnings()
    assert "instrument_master kite:NSE of 2027-01-08 is stale" in warnings
    assert "price_bands of 2027-01-08 is stale" in warnings
    assert "INTRADAY_NOT_ALLOWED" in await denials(account, place())
    assert await denials(account, nifty_call()) == []
    assert await denials(account, place(**acme, side="SELL", limit_price="101")) == []
    desk.load(files.BANDS)
    assert await denials(account, place()) == []
    assert await denials(account, place(**acme, limit_price="99")) == ["INSTRUMENT_MASTER_STALE"]


async def test_the_newest_freeze_limit_stands_and_a_stale_one_still_lets_a_position_be_closed(desk):
    await desk.move_to("2027-01-13T11:00")
    await desk.quote("NFO", "NIFTY27FEBFUT", "1000", "0.1", kind="future", underlying="NIFTY")
    desk.load(files.freeze_limits(NIFTY=1_800))
    await desk.move_to("2027-01-14T11:00")
    desk.load(files.MASTER)
    desk.load(
        files.groww_master(("NSE", "NIFTY", "2027-02-23", 1_301), ("BSE", "SENSEX", "2027-01-28", 1_001))
    )
    assert (await desk.instrument("NFO", "NIFTY27FEBFUT"))["largest_order"] == 1_300
    account, future = desk.new_account(), {"symbol": "NIFTY27FEBFUT"}
    await fill(account, nifty_call(**future, limit_price="1000"))

    await desk.move_to("2027-02-18T11:00")
    desk.load(files.kite_master(files.future("NIFTY", "27FEB", "2027-02-23", 65)))
    warnings = await desk.warnings()
    for stale in ("freeze_limits of 2027-01-13 is stale", "freeze limits on BFO is stale"):
        assert stale in warnings
    assert await denials(account, nifty_call(**future, limit_price="999")) == ["FREEZE_QUANTITY_EXCEEDED"]
    assert await denials(account, nifty_call(**future, side="SELL", limit_price="1001")) == []
