"""A file takes effect whole or not at all, and a doubtful one leaves the old data in place."""

import hashlib
import json
import os
import signal
import subprocess
import sys
from http.client import HTTPConnection

import pytest

from gateway.drill.calls import place
from gateway.reference.files.limits import UNPACKED_BYTES_MAX
from tests.reference import files
from tests.reference.files import FILLER, ban_list, kite_master, lines, share
from tests.reference_files.look_alikes import zipped
from tests.rules.desk import denials

SETTINGS = {"demo_clients": 6}

YEAR = [f"2028-{month:02}-15" for month in range(1, 13)]
GOOD = (
    files.MASTER,
    ban_list("04-JAN-2027", "ACME", "SAIL"),
    files.freeze_limits(NIFTY=1_800, PNB=1, PNBHOUSING=1, **{"M&M": 1}),
    files.holidays("equity", *YEAR),
    files.bhavcopy("2027-01-01", ACME="100"),
)
NEW_FUTURE = files.future("NEW", "27JAN", "2027-01-25", 10)
BAD = {
    "an error page": ("<html><body>Access Denied</body></html>", "Line 1: this is an HTML"),
    "an empty file": ("", "The file is empty"),
    "a past ban list": (ban_list("01-JAN-2027"), "Line 1: this ban list is for 2027-01-01, which is past"),
    "a cut name": (ban_list("05-JAN-2027", "ACME", "SAI")[:-1], "Line 3: the file ends in SAI"),
    "a name cut to another": (ban_list("05-JAN-2027", "PNB")[:-1], "may be PNBHOUSING cut short"),
    "a name cut at a sign": (ban_list("05-JAN-2027", "M&")[:-1], "Line 2"),
    "a cut name in a zip": (zipped({"ban.csv": ban_list("05-JAN-2027", "SAI")[:-1]}), "may be SAIL"),
    "a ban list that lost a name": (ban_list("04-JAN-2027", "ACME"), "It lacks SAIL"),
    "a halved master": (kite_master(NEW_FUTURE, *FILLER[:23]), "23 rows for kite:NSE where 46"),
    "an unreadable row": (kite_master(NEW_FUTURE, *FILLER, share("BAD", "five")), "Line 43"),
    "one holiday in place of a year's": (files.holidays("equity", "2028-03-01"), "where 12 are loaded"),
    "old deltas": (lines("date,exchange,symbol,delta", "2026-12-31,NFO,X27JAN1CE,0.5"), "for 2026-12-31"),
    "an older bhavcopy": (files.bhavcopy("2026-12-31", ACME="90"), "a later one, for 2027-01-01"),
    "a bhavcopy from the future": (files.bhavcopy("2027-01-05", ACME="90"), "after the trade date"),
}


@pytest.fixture
async def before(desk):
    if not any(each["kind"] == "instrument_master" for each in await desk.loaded()):
        desk.pehra("load", *(desk.file(each, f"{number}.csv") for number, each in enumerate(GOOD)))
    return await desk.loaded()


@pytest.mark.parametrize("case", BAD)
async def test_a_bad_file_is_refused_with_its_cause_and_the_old_data_stays(desk, before, case):
    content, cause = BAD[case]
    assert cause in desk.refusal("load", desk.file(content))
    assert await desk.loaded() == before


async def test_a_preview_shows_the_change_and_makes_none(desk, before):
    shown = desk.load(files.MASTER.replace("SHAKY,SHAKY", "STEADY,STEADY"), "--preview")
    assert "1 added, 1 removed, 0 changed (-SHAKY, +STEADY)" in shown
    assert "Not loaded" in shown
    assert await desk.loaded() == before


@pytest.mark.parametrize("who", ["agent", "compliance"])
async def test_only_risk_may_load(desk, before, who):
    assert "needs the role risk" in desk.refusal("load", desk.file(ban_list("05-JAN-2027")), who=who)
    assert await desk.loaded() == before


async def test_a_file_over_the_limit_is_refused_unread(desk):
    connection = HTTPConnection("127.0.0.1", desk.gateway.port, timeout=10)
    token = desk.gateway.facts["tokens"]["risk"]
    headers = {"Authorization": f"Bearer {token}", "Content-Length": UNPACKED_BYTES_MAX + 1}
    connection.request("POST", "/v1/reference", None, headers)
    reply = connection.getresponse()
    assert (reply.status, json.load(reply)["reasons"][0]["limit"]) == (422, UNPACKED_BYTES_MAX)
    connection.close()


async def test_nothing_is_loaded_while_the_journal_is_down(desk, before):
    async with desk.journal_down():
        assert "journal" in desk.refusal("load", desk.file(ban_list("06-JAN-2027")))
    assert await desk.loaded() == before


async def test_each_file_stands_alone_and_shows_its_change_before_it_is_said_to_be_loaded(desk, before):
    halved = desk.file(kite_master(*FILLER[:23]), "halved.csv")
    result = desk.run("load", desk.file("", "empty.csv"), halved, "--allow-shrink")
    assert result.exit_code == 1
    assert result.stdout.index("46 -> 23 rows") < result.stdout.index("Loaded.")
    assert await desk.loaded() != before


async def test_a_load_is_journalled_with_its_hash_and_survives_a_crash(desk):
    content = files.price_bands("INFY,BE,5,-")
    desk.pehra("load", desk.file(content, "sec_list.csv"), "--reason", "Morning files")
    loaded, records = await desk.loaded(), await desk.restart(signal.SIGKILL)
    (data,) = (each["data"] for each in records if each["data"].get("name") == "sec_list.csv")
    assert data["file"]["sha256"] == hashlib.sha256(content.encode()).hexdigest()
    assert (data["reason"], data["origin"]["caller"]["key_id"]) == ("Morning files", "demo-risk")
    assert await desk.loaded() == loaded
    assert await denials(desk.new_account(), place()) == ["INTRADAY_NOT_ALLOWED"]


def test_a_check_needs_no_gateway_judges_form_only_and_prints_kind_and_rows(tmp_path):
    contents = {"nil": ban_list("03-JAN-2023"), "bands": files.BANDS, "page": "<html>"}
    for name, content in contents.items():
        (tmp_path / name).write_text(content)
    command = [sys.executable, "-m", "gateway.cli", "load", "--check", "--json"]
    environment = os.environ | {"PEHRA_DATA_DIR": str(tmp_path), "PEHRA_URL": ""}
    done = subprocess.run(
        [*command, *(tmp_path / name for name in contents)], env=environment, capture_output=True
    )
    nil, bands, page = map(json.loads, done.stdout.splitlines())
    assert (nil, bands) == ({"kind": "ban_list", "rows": 0}, {"kind": "price_bands", "rows": 7})
    assert "HTML" in page["error"]
    assert done.returncode == 1
