"""Metrics and traces of a running gateway."""

import json
import re
from collections import Counter
from functools import partial

import pytest
from opentelemetry import trace
from prometheus_client.parser import text_string_to_metric_families

from gateway.client import Pehra
from gateway.drill.calls import place
from gateway.ids import new_id
from tests.account import eventually
from tests.freezing import frozen
from tests.telemetry.collector import Collector, attributes_of
from tests.telemetry.samples import PAGE, QUERIES, RULES, SPAN, STAGES

SCRAPER = "a-token-that-can-only-read-the-metrics"
SETTINGS = {"demo_clients": 12, "metrics_token": SCRAPER, "verify_seconds": 1, "trace_sample_ratio": 0}
TERMS = place()["args"]
KITE_FORM = {
    "exchange": "NSE",
    "tradingsymbol": "INFY",
    "transaction_type": "BUY",
    "quantity": "10",
    "order_type": "LIMIT",
    "price": "1495",
    "product": "MIS",
}


@pytest.fixture(scope="module", autouse=True)
def collector(tmp_path_factory):
    with Collector() as running:
        SETTINGS.update(otlp_traces_url=running.url, checkpoint_copy_dir=tmp_path_factory.mktemp("copies"))
        yield running


async def ask(calls, token, method="GET", path="/metrics"):
    headers = {"Authorization": f"Bearer {token}"}
    async with calls.session.request(method, calls.facts["url"] + path, headers=headers) as reply:
        return reply.status, await reply.text()


async def scrape(calls):
    """Each figure by its name and its labels' values."""
    status, text = await ask(calls, SCRAPER)
    assert status == 200, text
    samples = (each for family in text_string_to_metric_families(text) for each in family.samples)
    return Counter({(each.name, *each.labels.values()): each.value for each in samples})


async def scrape_when(calls, *series):
    async def look():
        figures = await scrape(calls)
        return figures[series] and figures

    return await eventually(look)


def order_line(served, trace_id):
    found = re.search(f'.*"{trace_id}".*"event":"order".*\n', served.log_file.read_text())
    return found and json.loads(found[0])


def within(trace_id):
    return {"traceparent": f"00-{trace_id}-{SPAN}-01"}


async def by_rest(account, trace_id):
    headers = within(trace_id) | {"Idempotency-Key": new_id()}
    return await account.calls.call(account.agent, "POST", "/v1/orders", place(), headers)


async def by_kite(account, trace_id):
    facts = account.calls.facts
    headers = within(trace_id) | {"Authorization": "token {api_key}:{access_token}".format(**facts["kite"])}
    await account.calls.session.post(f"{facts['url']}/orders/regular", data=KITE_FORM, headers=headers)


async def by_mcp(account, trace_id):
    params = {"name": "place_order", "arguments": TERMS, "_meta": within(trace_id)}
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    headers = within(new_id()) | {"Accept": "application/json, text/event-stream"}
    await account.calls.call(account.agent, "POST", "/mcp", call, headers)


async def by_client(account, trace_id):
    facts = account.calls.facts
    context = trace.SpanContext(int(trace_id, 16), int(SPAN, 16), False, trace.TraceFlags(1))
    with (
        Pehra(facts["url"], facts["tokens"][account.agent]) as pehra,
        trace.use_span(trace.NonRecordingSpan(context)),
    ):
        pehra.place(**TERMS)


async def test_only_the_scraper_and_staff_may_scrape_and_the_scraper_may_do_nothing_else(calls):
    tokens = calls.facts["tokens"]
    others = [
        ("GET", "/v1/kill-switches"),
        ("POST", "/v1/orders"),
        ("POST", "/metrics"),
        ("GET", "/metrics/"),
    ]
    trying = (SCRAPER, tokens["risk"], tokens["agent"], SCRAPER[:-1], "")

    assert [(await ask(calls, token))[0] for token in trying] == [200, 200, 403, 401, 401]
    assert {(await ask(calls, SCRAPER, *route))[0] for route in others} == {401}


async def test_each_answer_is_counted_and_timed_under_no_ones_name(calls, account):
    before = await scrape(calls)
    await account.submit(place())
    await account.send(place(quantity=1_000))
    await account.send({"op": "private"})
    await calls.order(place(), who=None)
    after = await scrape(calls)

    risen = after - before
    assert {key[1:]: count for key, count in risen.items() if key[0] == "pehra_requests_total"} == {
        ("PLACE_ORDER", "submitted", "rest"): 1,
        ("PLACE_ORDER", "denied", "rest"): 1,
        ("UNPARSED", "denied", "rest"): 1,
    }
    assert risen["pehra_denials_total", "MALFORMED_REQUEST"] == risen["pehra_anonymous_refusals_total",] == 1
    assert all(risen["pehra_order_stage_seconds_count", stage] for stage in STAGES)
    assert risen["pehra_order_stage_seconds_count", "broker"] == len(await account.ledger()) == 1
    assert risen["pehra_journal_insert_rows_sum",] >= 3
    assert not re.search("DEMO|INFY|private", str(after))


async def test_a_trace_joins_the_callers_by_every_way_in(served, calls, new_account, collector):
    ways = {by_rest: "rest", by_kite: "kite", by_mcp: "mcp", by_client: "rest"}
    sent = {send: new_id() for send in ways}
    for send, trace_id in sent.items():
        await send(new_account(), trace_id)

    for send, trace_id in sent.items():
        request, *stages = await eventually(partial(collector.spans_in, trace_id))
        told = attributes_of(request)
        assert (request.name, request.parent_span_id.hex()) == ("PLACE_ORDER", SPAN)
        assert (told["pehra.way"], told["pehra.status"]) == (ways[send], "submitted")
        assert [each.name for each in stages][-5:] == STAGES[-5:]
        assert {each.parent_span_id for each in stages} == {request.span_id}
        times = [at for each in stages for at in (each.start_time_unix_nano, each.end_time_unix_nano)]
        times = [request.start_time_unix_nano, *times, request.end_time_unix_nano]
        assert times == sorted(times)
        record = await calls.call("risk", "GET", f"/v1/decisions/{told['pehra.decision_id']}")
        for kept in (record.body, await eventually(partial(order_line, served, told["pehra.trace_id"]))):
            assert (kept["trace_id"], kept["caller_trace_id"]) == (told["pehra.trace_id"], trace_id)


async def test_a_caller_cannot_get_into_anothers_lookups_by_its_choice_of_trace(calls, new_account):
    theirs = await new_account().send(place())
    trace_id = theirs.headers["x-trace-id"]
    intruding = await by_rest(new_account(), trace_id)

    assert (intruding.http, intruding.headers["x-trace-id"] == trace_id) == (201, False)
    for path in (f"/v1/decisions?trace_id={trace_id}", f"/v1/why/{trace_id}"):
        found = json.dumps((await calls.call("risk", "GET", path)).body)
        assert theirs.body["order_id"] in found
        assert intruding.body["order_id"] not in found


async def test_orders_pass_while_the_collector_keeps_silent(account, collector):
    posts = len(collector.posts)
    collector.may_answer.clear()
    try:
        await by_rest(account, new_id())
        await eventually(lambda: len(collector.posts) > posts)
        await account.submit(place(quantity=1))
    finally:
        collector.may_answer.set()

    assert len(await account.ledger()) == 2


async def test_an_unknown_order_and_a_kill_show(calls, account):
    await calls.sim("faults", {"next_write": "timeout_400"})
    assert (await account.send(place())).body["status"] == "unknown"
    await calls.call(
        "risk", "POST", "/v1/kill-switches", {"scope": "client", "target": account.id, "reason": "A test."}
    )

    figures = await scrape_when(calls, "pehra_oldest_unknown_order_seconds")
    assert figures["pehra_unknown_orders",] == figures["pehra_kills_in_force", "freeze", "client"] == 1


async def test_rules_dashboard_and_manual_name_only_what_is_served_and_the_manual_names_it_all(calls):
    served = {key[0] for key in await scrape_when(calls, "pehra_verification_ok")}
    named = re.compile(r"\b(?:pehra|process)_\w+").findall
    families = {re.sub("_(bucket|sum|count)$", "", name) for name in served}
    documented = set(named(PAGE))

    assert set(named(" ".join([*QUERIES, *(rule["expr"] for rule in RULES)]))) <= served
    assert {name for name in families if name.startswith("pehra_")} <= documented <= families


async def test_a_scrape_works_while_the_stores_are_down_and_claims_nothing_of_the_books(served, calls):
    async def look():
        figures = await scrape(calls)
        return not any(figures["pehra_part_ready", part] for part in ("redis", "postgres")) and figures

    with frozen(served.facts["pids"]["redis"], served.facts["pids"]["postgres"]):
        figures = await eventually(look)
        as_staff, _ = await ask(calls, calls.facts["tokens"]["risk"])

    assert (as_staff, figures["pehra_part_ready", "policy"]) == (200, 1)
    assert ("pehra_unknown_orders",) not in figures
