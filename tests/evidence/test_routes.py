"""Searches, exports and the audit pack, through one gateway."""

import asyncio
import csv
import io
import json
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

import openpyxl
import pytest

from brokers.zone import IST
from gateway.api.moments import end_of, start_of
from gateway.drill.calls import cancel, place
from tests.account import eventually

SETTINGS = {"reconcile_seconds": 0.2, "demo_clients": 24}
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


@pytest.fixture
def ids(account, inside):
    async def search(**filters):
        page = await inside.search(urlencode({"client_id": account.id, **filters}))
        return [item["decision_id"] for item in page["items"]]

    return search


async def test_a_decision_can_be_read_at_once_with_who_what_and_why(account, inside):
    for sir, verdict in ((place(), "allow"), (place(quantity=400), "deny"), (b"{", "deny")):
        reply = await account.send(sir, key := f"key {verdict}")
        decision = await inside.decision(reply.body["decision_id"])

        assert {
            "verdict": verdict,
            "client_id": account.id,
            "reasons": reply.body["reasons"],
            "policy_revision": reply.body["policy_revision"],
            "idempotency_key": key,
            "key_id": f"demo-{account.agent}",
            "address": "127.0.0.1",
            "trace_id": reply.headers["X-Trace-Id"],
        }.items() <= decision.items()


async def test_an_allow_shows_the_brokers_wire(account, inside):
    answer = await account.submit(place())
    outcome = (await inside.decision(answer["decision_id"]))["outcome"]

    assert outcome["result"] == "accepted"
    assert answer["tag"] in outcome["wire"]["request"]
    assert answer["broker_order_id"] in outcome["wire"]["reply"]


async def test_a_forwarded_address_is_not_believed(account, calls, inside):
    headers = {"Idempotency-Key": "key", "X-Forwarded-For": "192.0.2.1"}
    reply = await calls.call(account.agent, "POST", "/v1/orders", place(), headers)

    assert (await inside.decision(reply.body["decision_id"]))["address"] == "127.0.0.1"


async def test_filters_narrow_the_list_which_is_newest_first(account, new_account, ids):
    await new_account().submit(place())
    first = await account.submit(place())
    others = (place(symbol="M&M", limit_price="2990"), place(quantity=400), cancel(first["order_id"]))
    mahindra, large, cancelling = [(await account.send(sir)).body["decision_id"] for sir in others]

    assert await ids() == [cancelling, large, mahindra, first["decision_id"]]
    assert await ids(symbol="", verdict="", code="", to="", **{"from": ""}) == await ids()
    assert await ids(symbol="M&M") == [mahindra]
    assert await ids(verdict="deny") == await ids(code="ORDER_VALUE_EXCEEDED") == [large]
    assert await ids(symbol="INFY", verdict="allow") == [cancelling, first["decision_id"]]
    assert await ids(order_id=first["order_id"]) == [cancelling, first["decision_id"]]
    assert await ids(verdict="hold") == []


async def test_times_are_inclusive_and_in_ist_unless_they_say(account, inside, ids):
    decision_id = (await account.submit(place()))["decision_id"]
    at = datetime.fromisoformat((await inside.decision(decision_id))["at"])
    local, instant, day = at.astimezone(IST), timedelta(microseconds=1), timedelta(days=1)

    for moment, step in ((at, instant), (local.replace(tzinfo=None), instant), (local.date(), day)):
        assert await ids(to=moment.isoformat(), **{"from": moment.isoformat()}) == [decision_id]
        assert await ids(to=(moment - step).isoformat()) == []
        assert await ids(**{"from": (moment + step).isoformat()}) == []


def test_a_date_runs_from_midnight_to_midnight_in_india():
    assert start_of("2027-01-04") == datetime(2027, 1, 3, 18, 30, tzinfo=UTC)
    assert end_of("2027-01-04") == datetime(2027, 1, 4, 18, 30, tzinfo=UTC)


def test_an_offsets_plus_sign_need_not_be_escaped():
    assert start_of("2027-01-04T09:15:00 01:00") == datetime(2027, 1, 4, 8, 15, tzinfo=UTC)


async def test_paging_has_no_gap_or_repeat_while_decisions_arrive(account, inside):
    replies = await asyncio.gather(*(account.send(place(quantity=400)) for _ in range(23)))
    seen, cursor = [], ""
    while cursor is not None:
        page = await inside.search(f"client_id={account.id}&limit=5&cursor={cursor}")
        seen += [item["decision_id"] for item in page["items"]]
        cursor = page["next"]
        await account.send(place(quantity=400))

    assert sorted(seen) == sorted(reply.body["decision_id"] for reply in replies)


async def test_quotes_and_backslashes_in_a_filter_stay_text(account, ids):
    await account.submit(place())

    for text in ("'", "\\", "' OR 1=1 --", "INFY' --", "'INFY'", "INF\\x59", "INF_", "%", "INFY\0", "INFY\t"):
        for name in ("client_id", "symbol", "code", "order_id"):
            assert await ids(**{name: text}) == []


@pytest.mark.parametrize(
    "query",
    ["sybmol=x", "verdict=no", "from=soon", "to=9999-12-31", "limit=0", "cursor=x", "code=a&code=b"],
)
async def test_a_filter_that_cannot_be_honoured_is_refused_by_name(calls, query):
    reply = await calls.call("risk", "GET", f"/v1/decisions?{query}")

    assert (reply.http, reply.body["reasons"][0]["observed"]) == (422, query.partition("=")[0])


async def test_an_unknown_decision_is_404(calls):
    assert (await calls.call("risk", "GET", "/v1/decisions/none")).http == 404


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


async def test_the_commands_search_summarise_and_write_files(served, account, desk, tmp_path):
    answer = await account.submit(place())
    desk.pehra("audit", "pack", "--from=yesterday", "--to=today", f"--out={tmp_path / 'pack.xlsx'}")

    assert answer["decision_id"] in desk.pehra("search", answer["broker_order_id"])
    assert account.id in desk.pehra("summary", "busiest-second", f"--client={account.id}")
    assert "`client_id` is empty" in desk.refusal("search", "--client=")
    assert "Limits at start" in openpyxl.load_workbook(tmp_path / "pack.xlsx").sheetnames
    assert not list((served.data_dir / "tmp").glob("export-*"))


# It ends the demo's single-user declaration, so it comes last.
async def test_a_pack_shows_temporary_limits_imports_and_both_people_of_a_sign_off(account, desk, pack):
    def set_for_an_hour(limit):
        desk.change("limits", "set", "--client", account.id, limit, "--for", "1h")

    set_for_an_hour("order_quantity=30")
    since = now()
    set_for_an_hour("order_value=1000")
    desk.change("clients", "import", desk.file("client_id,order_value\n00123,2000\n"))
    desk.change("sign-offs", "single-user", "off", who="admin")
    desk.run("limits", "set", "--client", "00123", "order_value=3000", "--reason", "More room")
    desk.change("sign-offs", "approve", (await desk.get("/v1/sign-offs"))["items"][0]["id"], who="risk2")
    made = await pack(since, now())

    [stood] = [each for each in made["limits_at_start"] if each["subject"].endswith((account.id, "00123"))]
    temporary, imported, raised = (each for each in made["changes"] if each["kind"] == "limits_changed")
    assert (stood["limit"], stood["value"], stood["until"][-6:]) == ("order_quantity", "30", "+05:30")
    assert (temporary["field"], temporary["after"][:16]) == ("temporary.order_value", "1000.00 until 20")
    assert (imported["subject"], imported["before"], imported["after"]) == ("client 00123", None, "2000.00")
    assert "00123" not in {each["client_id"] for each in made["clients_at_start"]}
    assert (raised["who"], raised["why"]) == ("demo-risk, approved by demo-risk2", "More room")
