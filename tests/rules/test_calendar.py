"""The calendar, as orders meet it. The clock only moves forward from test to test."""

from gateway.drill.calls import cancel, modify, place
from tests.reference import files
from tests.rules.desk import denials, fill, nifty_call, sail_future, settled

SETTINGS = {"demo_clients": 20}
CLOSED = ["MARKET_CLOSED"]


async def test_the_pre_open_takes_only_day_limit_orders_in_shares(desk):
    account = desk.new_account()
    await desk.move_to("2027-01-04T08:59:59")
    assert await denials(account, place()) == CLOSED
    await desk.move_to("2027-01-04T09:00")
    assert await denials(account, place()) == []
    assert await denials(account, place(validity="IOC")) == CLOSED
    assert await denials(account, nifty_call()) == CLOSED
    await desk.move_to("2027-01-04T09:08")
    assert await denials(account, place()) == CLOSED


async def test_from_the_cut_off_intraday_risk_is_denied_and_exits_pass(desk):
    account, sail = desk.new_account(), {"symbol": "SAIL", "limit_price": "100"}
    await desk.move_to("2027-01-04T15:11:59")
    await fill(account, place(**sail))
    await desk.move_to("2027-01-04T15:12")
    assert await denials(account, place(**sail)) == ["INTRADAY_CUTOFF"]
    assert await denials(account, place(product="CNC")) == []
    assert await denials(account, place(**sail, side="SELL")) == []


async def test_only_a_share_with_derivatives_has_a_closing_auction(desk):
    account = desk.new_account()
    await desk.move_to("2027-01-04T15:33")
    assert await denials(account, place(symbol="SAIL", limit_price="99", product="CNC")) == []
    assert await denials(account, place(product="CNC")) == CLOSED
    assert "closing_auction 15:31-15:38" in desk.pehra("calendar", "show")


async def test_the_post_close_takes_only_delivery_at_the_last_price(desk):
    account = desk.new_account()
    await desk.move_to("2027-01-04T15:50")
    assert await denials(account, place(product="CNC")) == CLOSED
    assert await denials(account, place(product="CNC", limit_price="1500")) == []


async def test_an_after_market_order_is_held_overnight_and_can_be_cancelled_on_either_day(desk):
    account, order = desk.new_account(), place(product="CNC", after_market=True)
    await desk.move_to("2027-01-04T15:59")
    assert await denials(account, order) == ["AFTER_MARKET_NOT_ALLOWED"]
    await desk.move_to("2027-01-04T18:00")
    assert await denials(account, order) == []
    held = (await settled(account, order)).body["order_id"]
    await desk.move_to("2027-01-05T09:30")
    desk.change("limits", "set", "--client", account.id, "exposure=20000")
    assert await denials(account, place(product="CNC")) == ["EXPOSURE_EXCEEDED"]
    assert await denials(account, modify(held, quantity=5)) == []
    assert await denials(account, cancel(held)) == []
    await account.reaches(held, state="cancelled")


async def test_an_after_market_order_is_judged_by_the_next_days_ban_list(desk):
    account, order = desk.new_account(), sail_future(after_market=True)
    await desk.move_to("2027-01-05T18:00")
    desk.load(files.ban_list("05-JAN-2027"))
    assert await denials(account, order) == ["FNO_BAN"]
    desk.load(files.ban_list("06-JAN-2027"))
    assert await denials(account, order) == []
    desk.load(files.ban_list("06-JAN-2027", "SAIL"))
    assert await denials(account, order) == ["FNO_BAN"]


async def test_an_after_market_order_needs_an_algo_id_that_is_valid_on_the_next_day(desk):
    account, order = desk.new_account(), place(product="CNC", after_market=True) | {"algo_id": "ENDING"}
    await desk.move_to("2027-01-05T18:00")
    entry = "--owner", "Firm", "--box", "white", "--client", account.id, "--valid-from", "2027-01-01"
    desk.change("algos", "set", "NSE", "ENDING", *entry, "--valid-to", "2027-01-05")
    assert await denials(account, order) == ["ALGO_ID_NOT_PERMITTED"]
    desk.change("algos", "set", "NSE", "ENDING", *entry, "--valid-to", "2027-01-06")
    assert await denials(account, order) == []


async def test_an_override_closes_one_segment_and_leaves_its_cancels_working(desk):
    account = desk.new_account()
    await desk.move_to("2027-01-07T11:00")
    resting = (await settled(account, place())).body["order_id"]
    desk.pehra("calendar", "close", "2027-01-07", "Equity", "--reason", "Exchange outage")
    assert "Exchange outage" in desk.pehra("calendar", "show")
    assert "MARKET_CLOSED" in await denials(account, place())
    assert await denials(account, nifty_call()) == []
    assert await denials(account, cancel(resting)) == []
    desk.change("calendar", "reset", "2027-01-07", "equity")
    assert await denials(account, place()) == []


async def test_closing_every_segment_during_the_day_does_not_turn_the_trade_date_back(desk):
    await desk.move_to("2027-01-08T11:00")
    for segment in ("equity", "derivatives", "currency", "commodity"):
        desk.change("calendar", "close", "2027-01-08", segment)
    assert (await desk.get("/v1/reference"))["trade_date"] == "2027-01-08"


async def test_a_special_session_opens_a_sunday_for_its_hours_only(desk):
    account, order = desk.new_account(), place(product="CNC")
    desk.change("calendar", "open", "2027-01-10", "equity", "18:00", "19:00")
    await desk.move_to("2027-01-10T18:00")
    assert await denials(account, order) == []
    await desk.move_to("2027-01-10T19:00")
    assert await denials(account, order) == CLOSED


async def test_a_bad_override_is_refused_with_its_cause(desk):
    before = await desk.get("/v1/calendar/overrides")
    assert "year first" in desk.refusal("calendar", "close", "11/01/2027", "equity")
    assert "day" in desk.refusal("calendar", "close", "2027-02-30", "equity")
    assert "derivatives" in desk.refusal("calendar", "close", "2027-01-11", "fno")
    assert "later `closes`" in desk.refusal("calendar", "open", "2027-01-11", "equity", "9:15", "3:30")
    assert "no override" in desk.refusal("calendar", "reset", "2027-01-11", "equity")
    assert "role risk" in desk.refusal("calendar", "close", "2027-01-11", "equity", who="compliance")
    assert await desk.get("/v1/calendar/overrides") == before


async def test_an_index_option_stops_early_on_its_expiry_day_and_for_good(desk):
    account = desk.new_account()
    await desk.move_to("2027-01-22T15:30")
    assert await denials(account, nifty_call()) == []
    await desk.move_to("2027-01-25T15:29:59")
    assert await denials(account, nifty_call()) == []
    await desk.move_to("2027-01-25T15:30")
    assert await denials(account, nifty_call()) == CLOSED
    await desk.move_to("2027-01-25T18:00")
    assert "CONTRACT_EXPIRED" in await denials(account, nifty_call(after_market=True))


async def test_a_holiday_denies_and_names_the_next_open(desk):
    await desk.move_to("2027-01-26T11:00")
    (reason,) = (await settled(desk.new_account(), place(product="CNC"))).body["reasons"]
    assert reason["code"] == "MARKET_CLOSED"
    assert "27" in str(reason["limit"])
    assert "09:15" in str(reason["limit"])


async def test_readiness_warns_six_weeks_before_the_calendar_ends_and_holidays_extend_it(desk):
    account, order = desk.new_account(), place(product="CNC")
    await desk.move_to("2027-11-18T11:00")
    assert "calendar" not in await desk.warnings()
    await desk.move_to("2027-11-19T11:00")
    assert "The calendar for equity ends on 2027-12-31" in await desk.warnings()
    await desk.move_to("2028-01-03T11:00")
    assert "does not cover 2028-01-03 for equity" in await desk.warnings()
    assert await denials(account, order) == CLOSED
    assert "only 1 for equity:2028" in desk.load(files.holidays("equity", "2028-01-04"))
    assert await denials(account, order) == []
    await desk.move_to("2028-01-04T11:00")
    assert await denials(account, order) == CLOSED
