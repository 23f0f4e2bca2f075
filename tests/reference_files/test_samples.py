"""The readers against published files, which cannot be redistributed.

To run these, put the files in `$PEHRA_TEST_SAMPLES/market`.
"""

import os
from pathlib import Path

import pytest

from gateway.reference.files import read_file

ROOT = os.environ.get("PEHRA_TEST_SAMPLES", "")
SAMPLES = Path(ROOT) / "market"

pytestmark = pytest.mark.skipif(not (ROOT and SAMPLES.is_dir()), reason="needs $PEHRA_TEST_SAMPLES/market")


def read_all(pattern):
    paths = sorted(SAMPLES.glob(pattern))
    assert paths
    return [(path, read_file(path.read_bytes(), "unnamed")) for path in paths]


@pytest.mark.parametrize(
    ("pattern", "kind", "header_lines"),
    [
        ("fo_secban_*", "ban_list", 1),
        ("fo_mktlots*", "lot_sizes", 2),
        ("qtyfreeze*", "freeze_limits", 1),
        ("sec_list*", "price_bands", 1),
        ("EQUITY_L*", "security_list", 1),
        ("ind_nifty*", "sectors", 1),
        ("BhavCopy*", "bhavcopy", 1),
        ("ohlcv_daily*", "price_history", 1),
        ("ohlcv_5min*2025*", "price_history", 1),
        ("ohlcv_5min*2026*", "price_history", 3),
        ("kite*", "instrument_master", 1),
        ("groww*", "instrument_master", 1),
        ("angel*", "instrument_master", 1),
    ],
)
def test_every_data_line_of_a_published_file_is_counted(pattern, kind, header_lines):
    for path, parsed in read_all(pattern):
        assert (parsed.kind, parsed.rows) == (kind, len(path.read_bytes().splitlines()) - header_lines)


@pytest.mark.parametrize(
    ("pattern", "kind", "key"),
    [("upstox*", "instrument_master", b'"instrument_key"'), ("nse_holiday*", "holidays", b'"tradingDate"')],
)
def test_every_object_of_a_published_json_file_is_counted(pattern, kind, key):
    for path, parsed in read_all(pattern):
        assert (parsed.kind, parsed.rows) == (kind, path.read_bytes().count(key))


@pytest.mark.parametrize("pattern", ["kite*mock*", "upstox*", "groww*", "angel*"])
def test_equity_options_tick_at_one_or_five_paise_at_every_broker(pattern):
    [(_, parsed)] = read_all(pattern)
    options = [row for row in parsed.records if row.exchange == "NFO" and row.kind in ("call", "put")]

    assert options
    assert {option.tick for option in options} <= {100, 500}
    assert all(f"{option.strike / 10_000:g}" in option.symbol for option in options)
    assert all(option.underlying and option.freeze % option.lot == 0 for option in options)


def test_only_the_unadjusted_history_is_noted_for_a_split():
    for path, parsed in read_all("ohlcv*"):
        assert any("split" in note for note in parsed.notes) == ("unadjusted" in path.name)
