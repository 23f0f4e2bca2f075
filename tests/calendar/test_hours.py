import json
import os
from datetime import date, datetime, timedelta
from pathlib import Path

import pytest

from tests.calendar.market import (
    COTTON,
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

NAMES = {"pre": "pre_open", "on": "continuous", "auction": "closing_auction", "post": "post_close"}
NSE_FILE = Path(os.environ.get("PEHRA_TEST_SAMPLES", ""), "market", "nse_holiday_master_2026.json")

DAYS = [
    (FO_SHARE, "2026-02-01", "pre 09:00 09:07, on 09:15 15:30, post 15:40 16:00"),
    (FO_SHARE, "2026-07-31", "pre 09:00 09:07, on 09:15 15:30, post 15:40 16:00"),
    (FO_SHARE, "2026-08-03", "pre 09:00 09:07, on 09:15 15:15, auction 15:20 15:28, post 15:50 16:00"),
    (FO_SHARE, "2026-12-04", "pre 09:00 09:08, on 09:15 15:15, auction 15:20 15:28, post 15:50 16:00"),
    (FO_SHARE, "2026-12-07", "pre 09:00 09:08, on 09:15 15:30, auction 15:31 15:38, post 15:50 16:00"),
    (SHARE, "2026-09-04", "pre 09:00 09:07, on 09:15 15:30, post 15:50 16:00"),
    (SHARE, "2026-09-07", "pre 09:00 09:08, on 09:15 15:30, post 15:50 16:00"),
    (SHARE, "2027-01-04", "pre 09:00 09:08, on 09:15 15:30, post 15:50 16:00"),
    (SHARE, "2027-01-03", ""),
    (SHARE, "2027-04-19", ""),
    (SHARE, "2026-11-08", ""),
    (OPTION, "2026-02-01", "on 09:15 15:30"),
    (OPTION, "2026-07-31", "on 09:15 15:30"),
    (OPTION, "2026-08-03", "on 09:15 15:40"),
    (OPTION, "2026-12-07", "on 09:15 15:45"),
    (FUTURE, "2026-12-07", "pre 09:00 09:08, on 09:15 15:45"),
    (expiring(OPTION, "2026-12-01"), "2026-12-01", "on 09:15 15:40"),
    (expiring(OPTION, "2026-12-29"), "2026-12-28", "on 09:15 15:45"),
    (expiring(OPTION, "2026-12-29"), "2026-12-29", "on 09:15 15:30"),
    (expiring(OPTION, "2026-12-29"), "2026-12-30", ""),
    (expiring(OPTION, "2026-12-29", on_index=False), "2026-12-29", "on 09:15 15:45"),
    (USDINR, "2026-02-01", ""),
    (USDINR, "2026-02-18", "on 09:00 17:00"),
    (USDINR, "2026-02-19", ""),
    (expiring(USDINR, "2026-02-25"), "2026-02-25", "on 09:00 12:30"),
    (USDINR._replace(underlying="EURUSD"), "2026-02-18", "on 09:00 19:30"),
    (USDINR._replace(underlying="EURUSD"), "2026-02-19", ""),
    (GOLD, "2026-03-06", "on 09:00 23:55"),
    (GOLD, "2026-03-09", "on 09:00 23:30"),
    (GOLD, "2026-10-30", "on 09:00 23:30"),
    (GOLD, "2026-11-02", "on 09:00 23:55"),
    (GOLD, "2026-01-01", "on 09:00 17:00"),
    (GOLD, "2026-03-03", "on 17:00 23:55"),
    (GOLD, "2026-01-26", ""),
    (COTTON, "2026-03-02", "on 09:00 21:00"),
    (COTTON, "2026-03-03", "on 17:00 21:00"),
    (MENTHA, "2026-03-02", "on 09:00 17:00"),
    (MENTHA, "2026-03-03", ""),
    (GOLD._replace(underlying="UNHEARDOF"), "2026-03-02", "on 09:00 17:00"),
]


@pytest.mark.parametrize(("traits", "day", "hours"), DAYS)
def test_each_phase_starts_and_ends_on_its_millisecond(traits, day, hours):
    spans = [part.split() for part in hours.split(", ") if part]
    phases = [(NAMES[name], ms(day, start), ms(day, end)) for name, start, end in spans]
    expected = {ms(day, "00:00"): "closed", ms(day, "23:59:59") + 999: "closed"}
    for name, start, end in phases:
        expected |= {start - 1: "closed", start: name, end - 1: name, end: "closed"}
    market = calendar()

    assert market.schedule(traits, day) == phases
    assert {now: market.moment(traits, now).phase for now in expected} == expected
    assert {market.moment(traits, now).date for now in expected} == {day}


@pytest.mark.parametrize(
    ("expiry", "rank", "day", "has_pre_open"),
    [
        # December's expiry is the 29th, and Christmas is not one of its last five days.
        ("2027-01-25", 1, "2026-12-21", False),
        ("2027-01-25", 1, "2026-12-22", True),
        ("2027-01-25", 1, "2026-12-29", True),
        ("2027-02-23", 2, "2026-12-29", False),
        # A holiday moves January's expiry to Monday the 25th.
        ("2027-02-23", 1, "2027-01-18", False),
        ("2027-02-23", 1, "2027-01-19", True),
        # BSE expires on Thursday the 28th.
        ("2027-02-25", 1, "2027-01-20", False),
        ("2027-02-25", 1, "2027-01-21", True),
    ],
)
def test_next_months_future_joins_the_pre_open_for_five_trading_days(expiry, rank, day, has_pre_open):
    moment = calendar().moment(expiring(FUTURE, expiry, expiry_rank=rank), ms(day, "09:00"))

    assert moment.phase == ("pre_open" if has_pre_open else "closed")


@pytest.mark.skipif(not NSE_FILE.is_file(), reason="needs $PEHRA_TEST_SAMPLES/market")
@pytest.mark.parametrize(("key", "traits"), [("CM", SHARE), ("FO", FUTURE), ("CD", USDINR), ("COM", GOLD)])
def test_every_weekday_of_2026_agrees_with_the_exchanges_file(key, traits):
    rows = json.loads(NSE_FILE.read_text())[key]
    listed = {datetime.strptime(f"{row['tradingDate']} +0530", "%d-%b-%Y %z").date(): row for row in rows}
    market = calendar()
    for day in (date(2026, 1, 1) + timedelta(days=count) for count in range(365)):
        for half, time in [("morning_session", "10:00"), ("evening_session", "18:00")][: 1 + (key == "COM")]:
            is_open = market.moment(traits, ms(day, time)).phase == "continuous"
            assert day.weekday() > 4 or is_open == (day not in listed or listed[day][half] == "Open"), day
