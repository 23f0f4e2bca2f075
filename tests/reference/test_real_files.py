"""Copies of the published files, which cannot be committed. They are read from `$PEHRA_TEST_SAMPLES/market`."""

import json
import os
from pathlib import Path

import pytest

SETTINGS = {"demo_clients": 2}
FOLDER = Path(os.environ.get("PEHRA_TEST_SAMPLES", "")) / "market"

pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="PEHRA_TEST_SAMPLES holds no market files")


async def test_every_real_file_loads_in_the_right_units_or_is_refused_for_its_date(desk):
    # The old master goes first, since it may not replace the newer one.
    paths = sorted(
        (each for each in FOLDER.iterdir() if each.suffix != ".md"), key=lambda each: each.name.lower()
    )
    await desk.move_to("2026-11-03T11:00")
    answers = map(json.loads, desk.run("load", "--json", *paths).stdout.splitlines())
    refused = {path.name: each["error"] for path, each in zip(paths, answers, strict=True) if "error" in each}
    assert refused.keys() == {"fo_secban_03012023.csv", "fo_secban_28072026.csv"}
    assert all("which is past" in cause for cause in refused.values())

    share = await desk.instrument("NSE", "RELIANCE")
    assert (share["tick"], share["lot"], share["sector"]) == ("0.10", 1, "Oil Gas & Consumable Fuels")
    assert (await desk.instrument("NFO", "NIFTY27JAN26000CE"))["largest_order"] == 1_755
    current = {each["scope"]: each["current"] for each in await desk.loaded()}
    assert not any(current[scope] for scope in ("angel:NFO", "groww:NFO", "upstox:NFO", "kite:NFO"))
