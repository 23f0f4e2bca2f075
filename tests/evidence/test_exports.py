import csv
import io
import json
import subprocess
import sys
from datetime import UTC, datetime
from urllib.parse import urlencode

import openpyxl
import pytest

from gateway.drill.calls import cancel, place
from gateway.drill.scratch import scratch_environment
from tests.account import eventually

SETTINGS = {"reconcile_seconds": 0.2}
MESSAGE = "=cmd|' /C calc'!A0 खरीदें"


def now():
    return datetime.now(UTC).isoformat()


@pytest.fixture
def fetch(served, http):
    async def content(path, who="compliance", status=200, **query):
        headers = {"Authorization": f"Bearer {served.facts['tokens'][who]}"}
        async with http.get(f"{served.facts['url']}{path}?{urlencode(query)}", headers=headers) as reply:
            assert reply.status == status, await reply.read()
            return await reply.read()

    return content


@pytest.fixture
def pack(fetch):
    async def read(since, until):
        return json.loads(await fetch("/v1/audit/pack", format="json", to=until, **{"from": since}))

    return read


async def test_an_export_follows_an_order_to_the_exchanges_numbers(account, new_account, fetch):
    claims = {"provenance": {"user_message": MESSAGE, "strategy_id": "007"}}
    answer = await account.submit(place(limit_price="1500.00") | claims)
    await account.send(b"{")
    await (other := new_account()).send(cancel(answer["order_id"]))

    async def exported(**filters):
        lines = await fetch("/v1/exports/decisions", format="jsonl", **filters)
        return list(map(json.loads, lines.splitlines()))

    async def has_its_trade():
        return (await exported(client_id=account.id))[0]["trade_ids"]

    trade_id = await eventually(has_its_trade, 60)
    filled, malformed = await exported(client_id=account.id)
    book = await fetch("/v1/exports/decisions", trade_id=trade_id, client_id=account.id, format="xlsx")
    in_book = dict(zip(*openpyxl.load_workbook(io.BytesIO(book)).active.values, strict=True))
    text = await fetch(
        "/v1/exports/decisions", exchange_order_id=filled["exchange_order_id"], verdict="allow"
    )
    (in_csv,) = csv.DictReader(io.StringIO(text.decode("utf-8-sig")))
    turnover = json.loads(await fetch("/v1/summaries/turnover", "viewer", client_id=account.id))

    assert filled["broker_order_id"] == (await account.ledger())[0]["order_id"]
    assert (filled["outcome"], filled["order_state"], malformed["codes"]) == (
        "accepted",
        "filled",
        "MALFORMED_REQUEST",
    )
    assert (in_book["exchange_order_id"], in_book["strategy_id"]) == (filled["exchange_order_id"], "007")
    assert (in_book["claimed_user_message"], in_book["price"]) == (MESSAGE, 1500)
    assert (in_csv["claimed_user_message"], in_csv["strategy_id"]) == (f"'{MESSAGE}", '="007"')
    assert [each["turnover"] for each in turnover["items"]] == [filled["order_filled_value"]] == ["15000.00"]
    naming_it = await exported(order_id=answer["order_id"])
    assert [each["broker_order_id"] for each in naming_it if each["client_id"] == other.id] == [None]


async def test_a_pack_shows_what_stood_at_its_start_and_who_changed_it(account, new_account, calls, pack):
    async def kill(target):
        asked = {"scope": "client", "target": target, "reason": "A runaway."}
        return (await calls.call("risk", "POST", "/v1/kill-switches", asked)).body["id"]

    await account.set_limits(order_quantity=300)
    over, standing = await kill(new_account().id), await kill(new_account().id)
    await calls.call("risk", "DELETE", f"/v1/kill-switches/{over}?reason=Mended")
    since = now()
    await account.submit(place())
    await account.set_limits(order_quantity=200)
    denial = await account.send(place(quantity=201))
    await calls.call("risk", "DELETE", f"/v1/kill-switches/{standing}?reason=Mended")
    until = now()
    await account.set_limits(order_quantity=100)
    made = await pack(since, until)
    (change,) = (each for each in made["changes"] if each["kind"] == "limits_changed")

    assert [each["value"] for each in made["limits_at_start"] if each["subject"] == account.id] == ["300"]
    assert [change[name] for name in ("who", "why", "field", "before", "after")] == [
        *("demo-risk", "A test.", "limits.order_quantity", "300", "200")
    ]
    assert [(each["id"], each["why_lifted"]) for each in made["kills"]] == [(standing, "Mended")]
    assert [(each["code"], each["denials"]) for each in made["denials"]] == [(denial.codes[0], 1)]
    assert [(each["client_id"], each["rolling_second"]) for each in made["peak_rates"]] == [(account.id, 1)]
    assert [each["revision"] for each in made["policies"]] == [denial.body["policy_revision"]]
    assert denial.codes[0] in {each["code"] for each in made["controls"]}
    assert {"item": "Verification", "value": "passed"} in made["summary"]


async def test_the_journal_says_who_exported_what(fetch, pack):
    since = now()
    await fetch("/v1/exports/denials", "risk", symbol="INFY", reason="An inspection.")
    (record,) = (await pack(since, now()))["changes"]

    assert (record["kind"], record["who"], record["why"]) == ("export_started", "demo-risk", "An inspection.")
    assert json.loads(record["details"]) == {
        "what": "denials",
        "format": "csv",
        "filters": {"symbol": "INFY"},
    }


async def test_only_those_who_audit_take_files_away(fetch):
    for path in ("/v1/exports/decisions", "/v1/exports/turnover", "/v1/audit/pack"):
        for who in ("agent", "trader", "viewer"):
            await fetch(path, who, 403)
    await fetch("/v1/summaries/turnover", "trader", 403)


@pytest.mark.parametrize(
    ("path", "query", "named"),
    [
        ("/v1/summaries/turnover", {"from": "2027-01-05", "to": "2027-01-04"}, "to"),
        ("/v1/summaries/turnover", {"from": "04/01/2027"}, "from"),
        ("/v1/summaries/profit", {}, "name"),
        ("/v1/exports/decisions", {"format": "pdf"}, "format"),
        ("/v1/exports/decisions", {"clinet_id": "A"}, "clinet_id"),
        ("/v1/audit/pack", {"from": "2027-01-04"}, "to"),
        ("/v1/audit/pack", {"from": "2199-01-04", "to": "2199-01-04"}, "from"),
    ],
)
async def test_a_bad_filter_is_refused_by_name(fetch, path, query, named):
    assert json.loads(await fetch(path, status=422, **query))["reasons"][0]["observed"] == named


async def test_the_commands_search_summarise_and_write_files(served, account, tmp_path):
    def pehra(*arguments):
        command = [sys.executable, "-m", "gateway.cli", *arguments, f"--data-dir={served.data_dir}"]
        return subprocess.run(
            command, env=scratch_environment({}), capture_output=True, check=True
        ).stdout.decode()

    answer = await account.submit(place())
    pehra("audit", "pack", "--from=yesterday", "--to=today", f"--out={tmp_path / 'pack.xlsx'}")

    assert answer["decision_id"] in pehra("search", answer["broker_order_id"])
    assert account.id in pehra("summary", "busiest-second", f"--client={account.id}")
    assert "Limits at start" in openpyxl.load_workbook(tmp_path / "pack.xlsx").sheetnames
    assert not list((served.data_dir / "tmp").glob("export-*"))
