import pytest

from gateway.reference import records
from tests.reference_files import look_alikes as files
from tests.reference_files.look_alikes import read


def test_a_holidays_session_names_the_half_that_is_closed():
    assert read(files.HOLIDAYS).records == [
        records.Holiday("equity", "2027-01-26", True, True, "Republic Day"),
        records.Holiday("commodity", "2027-03-22", True, False, "Holi"),
        records.Holiday("commodity", "2027-01-01", False, True, "New Year"),
    ]


def test_two_festivals_on_one_day_are_one_holiday():
    parsed = read("date,segment,description\n2027-04-14,equity,One\n2027-04-14,CM,Another\n")

    assert (parsed.rows, len(parsed.records)) == (2, 1)


@pytest.mark.parametrize("put", ["-0.4688", "(0.4688)", "\u22120.4688", "-4.688e-01"])
def test_deltas_are_in_ten_thousandths(put):
    parsed = read(files.DELTAS.replace("-0.4688", put))

    assert (parsed.kind, parsed.date) == ("deltas", "2027-02-15")
    assert [row.delta for row in parsed.records] == [5312, -4688]


def test_a_market_wide_limit_is_in_shares():
    assert read(files.MWPL).records[0] == records.MarketWideLimit("ACME", 12_345_678)


def test_a_share_on_two_asm_lists_takes_the_later_stage():
    assert read(files.ASM_LIST + "ACME,ASM,Stage I\n").records == [
        records.Surveilled("ACME", "ASM", 2),
        records.Surveilled("SHAKY", "ESM", 1),
    ]


@pytest.mark.parametrize("nil", ["NIL,,\n", "nil\n"])
def test_an_asm_list_is_emptied_by_saying_nil(nil):
    parsed = read(f"symbol,measure,stage\n{nil}")

    assert (parsed.kind, parsed.rows, parsed.records) == ("asm_list", 0, [])


def test_a_contract_size_need_not_give_a_freeze():
    assert read(files.CONTRACT_SIZES).records == [
        records.ContractSize("MCX", "OIL", 100, 10_000),
        records.ContractSize("CDS", "USDINR", 1000, 0),
    ]
    assert read("exchange,underlying,units\nMCX,OIL,100\n").records[0].freeze == 0
