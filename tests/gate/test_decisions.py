import asyncio
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

import pytest

from brokers.zone import IST
from gateway.api.moments import end_of, start_of
from gateway.drill.calls import cancel, place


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
