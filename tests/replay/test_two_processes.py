"""The shadow policy, and replay of records that the gateway did not write, on shared stores."""

import json
import signal
from collections import Counter
from datetime import UTC, datetime

import pytest

from audit.record import Chain, Entry
from audit.store import TABLE, WRITER_SETTINGS, Connection
from gateway.drill.calls import place
from gateway.drill.hindsight import Hindsight
from gateway.drill.oracle.evidence import Kind
from gateway.ids import new_id
from gateway.replay.trial import PAGE_ROWS
from tests.account import eventually
from tests.cluster.conftest import cluster, new_sides, sides
from tests.rules.desk import settled

__all__ = ["cluster", "new_sides", "sides"]

pytestmark = pytest.mark.asyncio(loop_scope="module")

SHADOW = "/v1/policy/shadow"


async def stored(cluster, kind):
    records = (json.loads(row.body) for row in await cluster.journal.records())
    return [record for record in records if record["kind"] == kind]


async def an_allow(cluster, account):
    decision_id = (await settled(account, place(quantity=1))).body["decision_id"]
    return next(each for each in await stored(cluster, "decision") if each["decision_id"] == decision_id)


async def store_copies(cluster, record, count, at, **changes):
    """As another writer's, and each twice, as after a retried insert."""
    chain, fields = (
        Chain(new_id()),
        {name: record[name] for name in ("data", "client_id", "verdict")} | changes,
    )
    rows = b"".join(chain.seal(Entry("decision", at, decision_id=new_id(), **fields)) for _ in range(count))
    url = cluster.journal.url_at(f"{cluster.journal.host.name}:{cluster.journal.host.port}")
    connection = Connection(url, WRITER_SETTINGS, 30)
    await connection.insert(rows * 2)
    await connection.close()


async def results(calls, holds):
    async def look():
        found = (await calls.call("viewer", "GET", SHADOW)).body
        return "state" in found and holds(found) and found

    return await eventually(look, 90)


async def test_a_shadow_counts_each_decision_once_across_processes_a_crash_and_late_records(cluster, sides):
    first, second = sides
    before = await an_allow(cluster, first)
    change = {"layer": "client", "subject": first.id, "limits": {"order_value": "5,000"}}
    started = await first.calls.call("risk", "POST", SHADOW, {"change": change, "reason": "A tighter cap"})
    again = await second.calls.call("risk", "POST", SHADOW, {"current": True, "reason": "Another"})
    assert (started.http, again.http) == (201, 409), started.body
    early = datetime.now(UTC)

    replies = [
        await settled(side, place(quantity=size)) for side, size in ((first, 10), (second, 11), (second, 2))
    ]
    await results(second.calls, lambda found: found["flipped"] >= 2)
    await store_copies(cluster, before, 2 * PAGE_ROWS + 1, early)
    await results(second.calls, lambda found: found["agreed"] > PAGE_ROWS)
    await cluster.nodes[0].gateway.stop(signal.SIGKILL)
    await cluster.nodes[0].gateway.start()
    stopped = (await second.calls.call("compliance", "DELETE", f"{SHADOW}?reason=Enough")).body
    await settled(second, place(quantity=12))
    final = await results(first.calls, lambda found: found["state"] == "stopped")

    since, until = (datetime.fromisoformat(stopped[name]) for name in ("started_at", "stopped_at"))
    decisions = await stored(cluster, "decision")
    within = {
        each["decision_id"] for each in decisions if since <= datetime.fromisoformat(each["at"]) < until
    }
    assert [reply.http for reply in replies] == [201] * 3
    assert len(await first.ledger()) == 5
    assert final["replayed"] + final["without_input"] == len(within) > 2 * PAGE_ROWS
    flipped = {each["decision_id"] for each in final["examples"] if each["finding"] == "flipped"}
    assert (final["flipped"], flipped) == (2, {reply.body["decision_id"] for reply in replies[:2]})
    for kind, role, reason in (
        ("shadow_started", "risk", "A tighter cap"),
        ("shadow_stopped", "compliance", "Enough"),
    ):
        [record] = await stored(cluster, kind)
        assert (record["data"]["origin"]["caller"]["role"], record["data"]["reason"]) == (role, reason)


async def test_a_recorded_verdict_or_reason_that_policy_would_not_give_is_a_change_and_a_breach(
    cluster, sides
):
    allow, calls = await an_allow(cluster, sides[1]), sides[1].calls
    await settled(sides[1], place(quantity=1_000))
    denial = [each for each in await stored(cluster, "decision") if each["client_id"] == sides[1].id][-1]
    honest, records = await Hindsight.of(cluster), await cluster.journal.records()
    assert Kind.NOT_REPLAYED not in {each.kind for each in honest.breaches(records)}

    now = datetime.now(UTC)
    await store_copies(cluster, denial, 1, now, verdict="allow")
    await store_copies(cluster, denial, 2, now, data=denial["data"] | {"reasons": [{"code": "OTHER"}]})
    await store_copies(cluster, allow, 3, now, data={"reasons": []})

    report = (await calls.call("compliance", "POST", "/v1/policy/replays", {"examples": 1})).body
    assert [report[name] for name in ("changed", "flipped", "reasons_changed", "failed")] == [3, 1, 2, 3]
    assert len(report["examples"]) == 3
    await cluster.journal.run(
        f"ALTER TABLE {cluster.journal.name}.{TABLE} DELETE WHERE decision_id = '{allow['decision_id']}' "
        "SETTINGS mutations_sync = 1"
    )
    breaches = (await Hindsight.of(cluster)).breaches(records)
    assert Counter(each.kind for each in breaches) == {Kind.NOT_REPLAYED: 6, Kind.NOT_VERIFIED: 1}
