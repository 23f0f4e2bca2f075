import pytest

from gateway.reference import records
from tests.reference_files import look_alikes as files
from tests.reference_files.look_alikes import read


def test_a_ban_list_is_dated_by_its_title():
    parsed = read(files.BAN_LIST)

    assert (parsed.kind, parsed.date, parsed.rows) == ("ban_list", "2027-02-05", 3)
    assert [banned.underlying for banned in parsed.records] == ["ACME", "B&B", "ZED-AUTO"]


@pytest.mark.parametrize("nil", [" NIL\n", " nil,,\r\n", "\nNIL\n"])
def test_a_nil_ban_list_has_no_rows(nil):
    parsed = read(f"Securities in Ban For Trade Date 05-FEB-2027:{nil}")

    assert (parsed.kind, parsed.date, parsed.rows, parsed.records) == ("ban_list", "2027-02-05", 0, [])


@pytest.mark.parametrize(
    "months",
    [
        "FEB-27,MAR-27,JUN-28,JUN-31",
        "Feb-27,Mar-27,Jun-28,Jun-31",
        "27-Feb,27-Mar,28-Jun,Jun-31",
        "01-02-2027,01-03-2027,01-06-2028,01-06-2031",
        "2/1/2027,3/1/2027,6/1/2028,6/1/2031",
    ],
)
def test_lots_are_by_month_however_a_spreadsheet_spells_the_headings(months):
    parsed = read(files.LOT_SIZES.replace("FEB-27     ,MAR-27     ,JUN-28     ,JUN-31", months))

    assert (parsed.kind, parsed.rows) == ("lot_sizes", 2)
    assert parsed.records == [
        records.LotSizes("BROAD", {"2027-02": 45, "2027-03": 50, "2028-06": 50, "2031-06": 50}),
        records.LotSizes("ACME", {"2027-02": 1250}),
    ]


def test_a_year_that_a_spreadsheet_took_for_the_day_is_recovered():
    parsed = read("UNDERLYING,SYMBOL,26-12-2026,27-03-2026,01-06-2031\nBROAD 40,BROAD,45,50,55\n")

    assert parsed.records[0].lots == {"2026-12": 45, "2027-03": 50, "2031-06": 55}


def test_a_freeze_limit_is_the_published_quantity():
    assert read(files.FREEZE_LIMITS).records == [
        records.FreezeLimit("BROAD", 1500),
        records.FreezeLimit("ACME", 125000),
    ]


def test_price_bands_are_by_symbol_and_series():
    assert read(files.PRICE_BANDS).records == [
        records.PriceBand("ACME", "EQ", None, None),
        records.PriceBand("ACME", "W1", 20, None),
        records.PriceBand("SHAKY", "BE", 5, 0),
        records.PriceBand("WORSE", "BZ", 2, 2),
    ]


def test_a_security_has_its_market_lot():
    assert read(files.SECURITIES).records[1] == records.Security("SMALL", "SM", "INE000B01012", 1200)


def test_one_sector_in_two_letter_cases_is_one_sector():
    parsed = read(files.SECTORS.replace("Consumer Services", "CAPITAL GOODS"))

    assert parsed.records == [records.Sector("ACME", "Capital Goods"), records.Sector("B&B", "Capital Goods")]


def test_a_cash_bhavcopy_is_dated_by_its_rows():
    parsed = read(files.CASH_BHAVCOPY)

    assert (parsed.kind, parsed.source, parsed.date) == ("bhavcopy", "NSE", "2027-02-15")
    assert parsed.records[0] == records.Close("ACME", "EQ", 12_013_500, 11_880_000, "", 0, 0)


@pytest.mark.parametrize(("exchange", "source"), [("NSE", "NFO"), ("BSE", "BFO")])
def test_an_expiring_option_closes_at_its_own_price_not_the_index_level(exchange, source):
    parsed = read(files.DERIVATIVES_BHAVCOPY.replace("NSE", exchange))

    assert parsed.source == source
    assert parsed.records == [
        records.Close("BROAD27FEB9000CE", "", 125_000, 300_000, "BROAD", 90_112_500, 450_000)
    ]


def test_nse_holidays_keep_four_segments_and_count_every_entry():
    parsed = read(files.NSE_HOLIDAYS)

    assert (parsed.kind, parsed.rows) == ("holidays", 6)
    assert [(day.segment, day.date, day.morning_closed, day.evening_closed) for day in parsed.records] == [
        ("equity", "2027-01-26", True, True),
        ("equity", "2027-10-29", True, True),
        ("derivatives", "2027-01-26", True, True),
        ("currency", "2027-04-01", True, True),
        ("commodity", "2027-03-22", True, False),
    ]
    assert "special session on 2027-10-29" in parsed.notes[1]
