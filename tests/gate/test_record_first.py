"""G1, and what the journal, log and database may hold, read from disk after the gateway has stopped."""

import asyncio
import hashlib
import json
import re
import resource
import signal
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import pytest

from brokers.money import to_money
from brokers.sim.tokens import access_token
from gateway.drill.calls import Calls, cancel, modify, place
from gateway.drill.scratch import ScratchGateway
from tests.account import Account, eventually
from tests.gate.inside import Inside, journal_rows, log_lines

PAGE = (Path(__file__).parents[2] / "docs" / "journal.md").read_text()


@pytest.fixture
async def inside(tmp_path, http, monkeypatch):
    (tmp_path / "outer-tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "outer-tmp"))
    async with ScratchGateway(tmp_path, {"demo_clients": 8}) as gateway:
        yield Inside(gateway, Calls(http, gateway.facts))


@contextmanager
def files_limited_to(gateway, size):
    """As on a full disk, for the gateway's own process."""
    before = resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (size, before[1]))
    yield
    resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, before)


def verified_records(gateway):
    """Follows the documentation, and uses none of the product's code."""
    records, ends = [], {}
    for row in journal_rows(gateway):
        record, (seq, link) = json.loads(row["body"]), ends.get(row["writer"], (0, bytes(32)))
        link = hashlib.sha256(link + hashlib.sha256(row["body"].encode()).digest()).digest()
        assert (record["format"], record["seq"], row["hash"]) == (1, seq + 1, link.hex())
        assert f"`{record['kind']}`" in PAGE
        ends[row["writer"]] = seq + 1, link
        records.append(record)
    return records


def assert_all_recorded_first(ledger, records):
    allows = [each for each in records if each.get("verdict") == "allow"]
    for entry in ledger:
        allow = next((each for each in allows if is_for(each, entry)), None)
        assert allow, entry
        assert allow["algo_id"]
        assert datetime.fromisoformat(allow["at"]).timestamp() < entry["at"]
        allows.remove(allow)


def is_for(allow, entry):
    sent, fields = allow["data"]["instruction"], entry["fields"]
    ticket = sent["ticket"]
    if (allow["client_id"], sent["op"]) != (entry["client"], f"{entry['op'].upper()}_ORDER"):
        return False
    if entry["op"] != "cancel" and (ticket["quantity"], ticket["price"]) != (
        int(fields["quantity"]),
        to_money(fields["price"]),
    ):
        return False
    if entry["op"] != "place":
        return sent["broker_order_id"] == entry["order_id"]
    on_the_wire = [fields[name] for name in ("tag", "algo_id", "tradingsymbol", "transaction_type")]
    return on_the_wire == [sent["tag"], sent["algo_id"], ticket["symbol"], ticket["side"]]


async def trade(account):
    while True:
        if (reply := await account.send(place(quantity=1))).http == 201:
            await account.send(modify(reply.body["order_id"], quantity=2))
            await account.send(cancel(reply.body["order_id"]))
        await asyncio.sleep(0.2)


async def test_while_the_journal_fails_nothing_is_sent_and_afterwards_nothing_is_missing(inside):
    gateway, account = inside.gateway, Account(inside.calls, 1)
    resting = await account.submit(place())
    # Reading a decision stores all that waits, which leaves the next allow an insert of its own.
    await inside.decision(resting["decision_id"])
    denied, traffic = [], []
    # The first is room for an insert's temporary file but not for its part, and the second for neither.
    for size in (6_000, 0):
        with files_limited_to(gateway, size):
            for sir in (
                place(quantity=7),
                modify(resting["order_id"], quantity=7),
                cancel(resting["order_id"]),
            ):
                denied.append(await asyncio.wait_for(account.send(sir), 3))
                assert denied[-1].http == 503
                assert denied[-1].body["reasons"][0]["observed"] == "journal"
            assert (await inside.readiness()).body["parts"]["journal"] != "ok"
        await inside.until_ready()
        traffic += [asyncio.create_task(trade(Account(inside.calls, number))) for number in range(2, 9)]
        await eventually(Account(inside.calls, 8).ledger)
    await account.submit(place(quantity=3))
    for task in traffic:
        task.cancel()

    assert [entry["fields"]["quantity"] for entry in await account.ledger()] == ["10", "3"]
    ledger = await inside.calls.sim("ledger")
    await gateway.stop(signal.SIGKILL)
    records = verified_records(gateway)
    assert_all_recorded_first(ledger, records)
    assert {reply.body["decision_id"] for reply in denied} <= {each.get("decision_id") for each in records}


async def test_no_secret_or_order_is_left_where_it_should_not_be(inside, tmp_path):
    gateway, calls, account = inside.gateway, inside.calls, Account(inside.calls, 1)
    token = calls.facts["tokens"]["agent"]
    broker_secret = json.loads((gateway.data_dir / "broker" / "config.json").read_text())["secret"]
    login = access_token(broker_secret, "DEMO1")
    outer_tmp_changed = (tmp_path / "outer-tmp").stat().st_mtime_ns
    session = "/v1/clients/DEMO1/broker-session"
    replies = [
        await account.send(place() | {"provenance": {"user_message": f"my token is {token}"}}, token),
        await account.send(place(symbol=token)),
        await account.send(place() | {"x" * 25 + token: token}),
        await account.send(token.encode()),
        await calls.call("agent", "GET", f"/v1/orders/{'x' * 50}{token}?token={token}"),
        await calls.call("agent", "POST", "/v1/kill-switches", {"scope": "global", "reason": token}),
        await calls.call("risk", "PUT", session, {"access_token": login, "api_key": 5}),
        await calls.call("risk", "PUT", session, {"access_token": login}),
    ]
    with inside.connect() as database:
        stored = database.execute("SELECT schema_to_xml('public', true, false, '')").fetchone()[0]
    assert (tmp_path / "outer-tmp").stat().st_mtime_ns == outer_tmp_changed
    assert await gateway.stop() == 0

    assert [reply.http for reply in replies] == [201, 403, 422, 422, 404, 403, 422, 200]
    logged = {line.get("trace_id"): line.get("status") for line in log_lines(gateway)}
    assert [logged.get(reply.headers["X-Trace-Id"]) for reply in replies] == [reply.http for reply in replies]
    assert all({"event", "level", "timestamp"} <= set(line) for line in log_lines(gateway))
    places = {
        "answers": str([reply.body for reply in replies]),
        "logs": "".join(path.read_text() for path in (gateway.log_file, *gateway.data_dir.glob("logs/*"))),
        "journal": str(verified_records(gateway)),
        "database": stored,
    }
    keys = [*calls.facts["tokens"].values(), login, (gateway.data_dir / "secret.key").read_text()]
    any_secret = re.compile("|".join(re.escape(key[:20]) for key in keys))
    assert [name for name, text in places.items() if any_secret.search(text) or not text] == []
