import gzip
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.reference import records
from gateway.reference.files import limits
from gateway.reference.records import Unreadable
from tests.reference_files import look_alikes as files
from tests.reference_files.look_alikes import read, zipped

RECORD_OF = {
    "ban_list": records.Banned,
    "lot_sizes": records.LotSizes,
    "freeze_limits": records.FreezeLimit,
    "price_bands": records.PriceBand,
    "holidays": records.Holiday,
    "security_list": records.Security,
    "sectors": records.Sector,
    "bhavcopy": records.Close,
    "price_history": records.Bar,
    "instrument_master": records.Contract,
    "deltas": records.Delta,
    "mwpl": records.MarketWideLimit,
    "asm_list": records.Surveilled,
    "contract_sizes": records.ContractSize,
}

BAN_TITLE = files.BAN_LIST.splitlines()[0]

REFUSALS = [
    (" \n", "the file is empty"),
    ("\n<!DOCTYPE html><html>Access Denied</html>", "HTML"),
    ("Resource not found\n", "line 1: a file that begins 'Resource not found' is not a kind"),
    ('{"error": "blocked"}', "is not a kind"),
    ("[]", "is not a kind"),
    (files.MWPL.encode("utf-16"), "line 1: the file is not UTF-8"),
    (files.SECTORS.replace("B and", "Bé").encode("cp1252"), "line 3: the file is not UTF-8"),
    (zipped({"[Content_Types].xml": "", "xl/workbook.xml": ""}), "save the sheet as CSV"),
    (zipped({"a.csv": files.MWPL, "b.csv": files.MWPL}), "holds 2 files"),
    (zipped({"a.csv": files.MWPL})[:-30], "damaged"),
    (gzip.compress(files.MWPL.encode())[:-4], "damaged"),
    (gzip.compress(zipped({"a.csv": files.MWPL})), "another archive"),
    (BAN_TITLE + "\n", "line 1: the title is followed by neither NIL nor a symbol"),
    (BAN_TITLE + " NI", "line 1: the trade date"),
    (BAN_TITLE + " NIL\n1,ACME\n", "line 2: '1 ACME' follows NIL"),
    (files.BAN_LIST.replace("2,B&B\n", ""), "line 3: '3 ZED-AUTO' should be number 2"),
    (files.BAN_LIST + "4,", "line 5: '4' is not a serial number and a symbol"),
    (files.BAN_LIST.replace("05-FEB-2027", "05/02/2027"), "could be 2027-02-05 or 2027-05-02"),
    ("symbol,mwpl\n", "no rows"),
    ("symbol,measure,stage\n", "add the row NIL"),
    (files.ASM_LIST + "NIL,,\n", "both NIL and symbols"),
    (files.ASM_LIST + "WORSE,ASM,\n", "line 4: WORSE needs both"),
    (files.MWPL.replace("900000", "1.2E+11"), "line 3: mwpl '1.2E+11' has lost digits"),
    (files.MWPL.replace("900000", "900.000"), "line 3: mwpl '900.000' could be a decimal or thousands"),
    (files.MWPL.replace("900000", "900,000"), "line 3: the row has 3 cells"),
    (files.MWPL.replace("900000", '"90,00"'), "line 3: mwpl '90,00' is not a number"),
    (files.MWPL.replace("900000", "9" * 20), "too large"),
    (files.MWPL.replace("900000", "0"), "must be above zero"),
    (files.MWPL + "ACME,5\n", "line 4: ACME is listed earlier"),
    (files.MWPL + "Total,13245678\n", "line 4: this is a row of totals"),
    ("ZED,5\n" + files.MWPL, "line 1: this looks like data"),
    (
        files.LOT_SIZES.replace("Symbol    ,FEB-27", "Symbol,JAN-27"),
        "line 3: this second header's months differ",
    ),
    (files.LOT_SIZES.replace("1250", "n/a"), "line 4: FEB-27 'n/a' is not a number"),
    (files.LOT_SIZES.partition("50  ")[0], "line 2: the last line is cut off"),
    ("UNDERLYING,SYMBOL,27-02-2026,27-03-2026\nAcme,ACME,5,5\n", "line 1: the months from '27-02-2026' on"),
    (files.PRICE_BANDS[:-3], "line 5: a quoted cell does not end"),
    (files.SECTORS.replace("Acme", '"Acme'), "line 2: a quoted cell does not end"),
    (files.CASH_BHAVCOPY.replace("SHAKY LIMITED", "SHAKY,1"), "line 3: the row has 18 cells"),
    (files.CASH_BHAVCOPY.replace("4.00,", ""), "line 3: the row has 16 cells"),
    (files.DELTAS.replace("15,NFO,ACME27FEB1200PE", "16,NFO,X"), "line 3: date '2027-02-16' differs"),
    (files.DELTAS.replace("0.5312", "53.12"), "line 2: delta '53.12' must be from -1 to 1"),
    (files.CONTRACT_SIZES.replace("10000", "10"), "line 2: freeze 10 is less than one contract"),
    (files.HOLIDAYS.replace("commodity,Holi", "equity,Holi"), "line 3: only commodities"),
    (files.HOLIDAYS + "2027-03-22,commodity,Holi,full\n", "line 5: 2027-03-22 is listed earlier"),
    (
        files.NSE_HOLIDAYS.replace("01-Apr", "31-Apr"),
        "line 25, record 1: tradingDate '31-Apr-2027' is not a date",
    ),
    ("Date,Close\n01/02/2027,5\n", "line 2: date '01/02/2027' could be 2027-02-01 or 2027-01-02"),
    ("Date,Close\n13/02/2027,5\n02/14/2027,5\n", "some have the day first and some the month"),
    ("Date,Close,Volume\n2027-02-15,5,1\n2027-02-15,6,2\n2027-02-15,7,3\n", "line 4: 2027-02-15 has two"),
    ("Price,Close,Close\nTicker,A.NS,B.NS\nDate,,\n2027-02-15,5,6\n", "line 1: more than one column"),
    (files.KITE[:-20], "line 10: the last line is cut off"),
    (files.KITE.partition("NSE\n1003")[0] + "NS", "line 3: exchange 'NS' is cut off"),
    (
        files.KITE.replace("1003,3,ZED-AUTO-T0", "1003,3,ZED-AUTO"),
        "line 4: NSE ZED-AUTO EQ is listed earlier",
    ),
    (files.KITE.replace("1003,", "1002,"), "line 4: NSE token 1002 is listed earlier"),
    (files.KITE.replace("1004,", "1.1E+08,"), "line 5: instrument_token '1.1E+08' has lost digits"),
    (files.KITE.replace("2027-02-19", ""), "line 7: OIL27FEBFUT has no expiry"),
    (files.UPSTOX[:-40], "the JSON is damaged or cut off"),
    (files.UPSTOX.replace("1803407399000", "1803407399"), "record 3: expiry '1803407399' is not a time"),
    (files.UPSTOX.replace('"lot_size": 45', '"lot_size": [45]'), "line 17, record 3"),
]


@pytest.mark.parametrize(("content", "cause"), REFUSALS, ids=[cause for _, cause in REFUSALS])
def test_a_bad_file_is_refused_with_its_cause(content, cause):
    with pytest.raises(Unreadable, match=f"^file: .*{re.escape(cause)}"):
        read(content)


@pytest.mark.parametrize(
    ("limit", "content"),
    [
        ("UNPACKED_BYTES_MAX", files.KITE),
        ("UNPACKED_BYTES_MAX", gzip.compress(b"0" * 10_000)),
        ("UNPACKED_BYTES_MAX", zipped({"a.csv": "0" * 10_000})),
        ("ROWS_MAX", files.MWPL * 200),
        ("ROWS_MAX", "[" + "{}," * 400 + "{}]"),
        ("LINE_BYTES_MAX", "a," * 400),
        ("HOLIDAY_JSON_BYTES_MAX", files.NSE_HOLIDAYS),
    ],
    ids=["plain", "gzip", "zip", "lines", "objects", "long line", "holidays"],
)
def test_a_file_over_a_limit_is_refused(monkeypatch, limit, content):
    monkeypatch.setattr(limits, limit, 300)

    with pytest.raises(Unreadable, match="over the limit of 300"):
        read(content)


@settings(max_examples=500)
@given(st.sampled_from([*files.CSV_FILES.values(), *files.JSON_FILES.values()]), st.data())
def test_a_damaged_file_is_read_or_refused_and_nothing_else(text, data):
    start = data.draw(st.integers(0, len(text)))
    end = start + data.draw(st.sampled_from([0, 1, 5, len(text)]))
    damage = data.draw(st.text('0129,;."-:/{}[]\n\r AE²é', max_size=4))

    try:
        parsed = read(text[:start] + damage + text[end:])
    except Unreadable:
        return

    assert all(isinstance(record, RECORD_OF[parsed.kind]) for record in parsed.records)
