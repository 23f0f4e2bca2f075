import msgspec
import pytest

from gateway.calendar.calendar import Moment, Override, TradingDay
from gateway.reference.records import Holiday
from tests.calendar.market import (
    FO_SHARE,
    FUTURE,
    GOLD,
    MENTHA,
    OPTION,
    SHARE,
    USDINR,
    calendar,
    expiring,
    ms,
)

MUHURAT = Override("2026-11-08", "equity", "18:00", "19:00", "Muhurat")


def holiday(segment, day, morning=True, evening=True):
    return Holiday(segment, day, morning, evening, "")


@pytest.mark.parametrize(
    ("traits", "day"),
    [(SHARE, "2025-12-31"), (FUTURE, "2028-01-03"), (USDINR, "2027-01-04"), (GOLD, "2027-01-04")],
)
def test_an_uncovered_date_allows_nothing(traits, day):
    market = calendar()

    for now in (ms(day, "11:00"), ms(day, "23:58")):
        assert market.moment(traits, now) == Moment(False, day, "closed", now, None, 0, False)
    assert market.schedule(traits, day) is None
    assert market.covered_until(traits.segment, day) is None
    assert market.next_trading_date(traits.segment, ms(day, "08:00")) is None


def test_loaded_holidays_cover_their_own_segments_year_with_its_daylight_saving():
    market = calendar([holiday("commodity", "2027-01-26")])
    closes = {"2027-03-12": "23:55", "2027-03-15": "23:30", "2027-11-05": "23:30", "2027-11-08": "23:55"}

    assert market.covered_until("commodity", "2026-06-01") == "2027-12-31"
    assert market.covered_until("currency", "2026-06-01") == "2026-12-31"
    assert [market.schedule(GOLD, day)[0].end_ms for day in closes] == [ms(*each) for each in closes.items()]


def test_holidays_do_not_cover_a_year_whose_hours_are_unknown():
    assert calendar([holiday("equity", "2025-12-25")]).schedule(SHARE, "2025-12-24") is None


def test_a_loaded_holiday_adds_a_closure_and_never_lifts_one():
    market = calendar(
        [holiday("equity", "2027-01-05", evening=False), holiday("commodity", "2026-01-01", evening=False)]
    )

    assert market.schedule(SHARE, "2027-01-05") == market.schedule(SHARE, "2027-01-26") == []
    assert market.schedule(GOLD, "2026-01-01") == []


def test_the_last_override_wins_and_only_in_its_segment():
    opened = Override("2027-01-26", "equity", "10:00", "11:00", "")
    overrides = [Override("2027-01-26", "equity", None, None, ""), opened]
    market = calendar(overrides=[*overrides, Override("2027-01-27", "equity", None, None, "")])

    assert market.schedule(FO_SHARE, "2027-01-26") == [
        ("continuous", ms("2027-01-26", "10:00"), ms("2027-01-26", "11:00"))
    ]
    assert market.schedule(SHARE, "2027-01-27") == market.schedule(FUTURE, "2027-01-26") == []


def test_an_override_covers_its_own_date_and_no_other():
    market = calendar(
        overrides=[Override(day, "currency", "09:00", "17:00", "") for day in ("2027-01-01", "2027-01-04")]
    )

    assert market.moment(USDINR, ms("2027-01-04", "09:00")).phase == "continuous"
    assert market.covered_until("currency", "2026-12-01") == "2027-01-01"


@pytest.mark.parametrize(
    "change",
    [
        {"date": "2027-02-30"},
        {"date": "20270104"},
        {"segment": "bonds"},
        {"opens": None},
        {"closes": None},
        {"opens": ""},
        {"opens": "19:00"},
        {"opens": "06:14"},
        {"closes": "24:00"},
    ],
)
def test_a_malformed_override_is_refused(change):
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert(msgspec.structs.asdict(MUHURAT) | change, Override)


def test_the_next_open_skips_weekends_and_holidays_from_the_moment_a_session_starts():
    market, opens = calendar(), ms("2026-12-24", "09:15")

    assert market.moment(SHARE, opens - 1).next_open_ms == opens
    assert market.moment(SHARE, opens).next_open_ms == ms("2026-12-28", "09:15")
    assert [market.next_trading_date("equity", now) for now in (opens - 1, opens)] == [
        "2026-12-24",
        "2026-12-28",
    ]


@pytest.mark.parametrize(
    ("traits", "day"), [(USDINR, "2026-12-31"), (expiring(OPTION, "2026-12-29"), "2026-12-29")]
)
def test_no_order_is_queued_for_a_session_that_is_not_known_to_come(traits, day):
    moment = calendar().moment(traits, ms(day, "21:00"))

    assert (moment.covered, moment.next_open_ms, moment.takes_after_market) == (True, None, False)


@pytest.mark.parametrize(
    ("segment", "day", "previous"),
    [
        ("equity", "2026-12-28", "2026-12-24"),
        ("equity", "2026-02-02", "2026-02-01"),
        ("commodity", "2026-03-04", "2026-03-03"),
        ("currency", "2027-01-04", "2027-01-01"),
    ],
)
def test_the_previous_trading_date_is_the_segments_own(segment, day, previous):
    assert calendar().previous_trading_date(segment, day) == previous


def test_a_trading_day_lasts_until_the_next_one_starts():
    market, starts = calendar(), ms("2026-12-28", "06:15")

    assert market.trading_day(starts - 1).date == "2026-12-24"
    assert market.trading_day(starts) == TradingDay("2026-12-28", starts, ms("2026-12-28", "23:55"))


@pytest.mark.parametrize(
    ("day", "ends"),
    [("2026-02-01", "16:00"), ("2026-11-08", "19:00"), ("2026-05-01", "23:30"), ("2027-01-26", "23:55")],
)
def test_a_date_on_which_any_segment_may_trade_is_a_trading_day(day, ends):
    found = calendar(overrides=[MUHURAT]).trading_day(ms(day, "12:00"))

    assert found == TradingDay(day, ms(day, "06:15"), ms(day, ends))


@pytest.mark.parametrize(
    ("traits", "day", "broker", "cutoff"),
    [
        (FO_SHARE, "2027-01-04", {}, "15:12"),
        (FO_SHARE, "2026-08-03", {}, "15:10"),
        (SHARE, "2027-01-04", {}, "15:25"),
        (SHARE, "2027-01-04", {"cutoff_stocks": "15:00"}, "15:00"),
        (OPTION, "2027-01-05", {}, "15:26"),
        (expiring(OPTION, "2027-01-05"), "2027-01-05", {}, "15:25"),
        (USDINR, "2026-08-03", {}, "16:45"),
        (GOLD, "2026-08-03", {}, "23:05"),
        (GOLD, "2026-08-03", {"cutoff_commodity_minutes": 0}, "23:25"),
        (MENTHA, "2026-08-03", {}, "16:35"),
        (SHARE, "2026-11-08", {}, "18:55"),
    ],
)
def test_the_cutoff_is_the_brokers_but_at_least_five_minutes_before_the_close(traits, day, broker, cutoff):
    moment = calendar(overrides=[MUHURAT], **broker).moment(traits, ms(day, "10:00"))

    assert moment.intraday_cutoff_ms == ms(day, cutoff)


@pytest.mark.parametrize(
    ("traits", "broker", "stops", "starts"),
    [
        (SHARE, {}, "08:57", "16:00"),
        (OPTION, {}, "08:57", "16:00"),
        (SHARE, {"after_market_from": "15:30", "after_market_to": "09:10"}, "09:00", "16:00"),
        (USDINR, {}, "08:57", "19:30"),
        (MENTHA, {}, "08:57", "23:55"),
    ],
)
def test_after_market_orders_need_the_brokers_window_and_a_closed_segment(traits, broker, stops, starts):
    market, stops, starts = calendar(**broker), ms("2026-12-08", stops), ms("2026-12-08", starts)
    taken = [market.moment(traits, now).takes_after_market for now in (stops - 1, stops, starts - 1, starts)]

    assert taken == [True, False, False, True]


def test_an_after_market_window_need_not_cross_midnight():
    market = calendar(after_market_from="17:00", after_market_to="23:00")
    times = ("08:00", "17:00", "23:00")

    assert [market.moment(SHARE, ms("2027-01-04", each)).takes_after_market for each in times] == [
        False,
        True,
        False,
    ]


def test_after_market_orders_are_taken_all_through_a_closed_day():
    assert calendar().moment(SHARE, ms("2027-01-26", "12:00")).takes_after_market


@pytest.mark.parametrize(
    "setting",
    [
        {"cutoff_stocks": "3:25"},
        {"cutoff_stocks": "03:25"},
        {"cutoff_currency": "16:60"},
        {"cutoff_commodity_minutes": -1},
        {"after_market_to": "16:00"},
    ],
)
def test_a_bad_broker_setting_is_refused_by_name(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        calendar(**setting)
