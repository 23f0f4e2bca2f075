import pytest

from gateway.reference.records import Bar
from tests.reference_files import look_alikes as files
from tests.reference_files.look_alikes import read


def test_the_adjusted_close_is_preferred_and_idle_bars_are_noted():
    parsed = read(files.DAILY_HISTORY)

    assert parsed.records == [
        Bar("", "2027-02-12", 9_901_235, 1_500_000),
        Bar("", "2027-02-15", 9_955_000, 0),
    ]
    assert parsed.notes == ["Bars with zero volume: 1, on 2027-02-15."]


def test_utc_bars_are_dated_in_ist_and_put_in_order():
    parsed = read(files.INTRADAY_HISTORY)

    assert parsed.rows == 3
    assert parsed.records == [
        Bar("B&B", "2027-02-15", 1_010_000, 10),
        Bar("B&B", "2027-02-15", 1_015_000, 20),
        Bar("B&B", "2027-02-16", 1_020_000, 30),
    ]


def test_a_time_column_orders_the_bars_of_a_day():
    parsed = read("Date,Time,Close\n2027-02-15,1:05 PM,2\n2027-02-15,09:15,1\n")

    assert [bar.close for bar in parsed.records] == [10_000, 20_000]


def test_a_symbol_column_keeps_histories_apart():
    parsed = read("Symbol,Date,Close\nZED.NS,15-Feb-27,5\nacme,15-Feb-27,900\n")

    assert parsed.records == [
        Bar("ACME", "2027-02-15", 9_000_000, None),
        Bar("ZED", "2027-02-15", 50_000, None),
    ]
    assert parsed.notes == []


@pytest.mark.parametrize(
    ("close", "is_noted"), [(50, True), (75, True), (80, False), (120, False), (1000, True)]
)
def test_a_jump_beyond_the_price_bands_is_noted_as_a_split(close, is_noted):
    notes = read(f"Date,Close\n2027-02-15,100\n2027-02-16,{close}\n").notes

    assert any("split" in note and "2027-02-16" in note for note in notes) == is_noted


def test_a_block_deal_does_not_replace_the_days_close():
    parsed = read("Date,Close,Volume\n2027-02-15,100,50\n2027-02-15,101,900\n")

    assert (parsed.rows, parsed.records) == (2, [Bar("", "2027-02-15", 1_010_000, 900)])
    assert "block deal" in parsed.notes[0]
