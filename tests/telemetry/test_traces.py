import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from opentelemetry.proto.trace.v1.trace_pb2 import Status

from gateway.api.exchange import Exchange
from gateway.drill.calls import cancel
from gateway.errors import CannotStart
from gateway.journal.records import CallerTrace
from gateway.pipeline.answers import Answer
from gateway.refusals import MALFORMED, OVERLOADED
from gateway.settings import read_settings
from gateway.telemetry import tracer as tracing
from gateway.telemetry.settings import TelemetrySettings
from gateway.telemetry.traceparent import caller_trace_in, within_mcp_trace
from tests.account import eventually
from tests.telemetry.collector import Collector, attributes_of
from tests.telemetry.samples import SPAN, TRACE, proposal_of

SAMPLED, UNSAMPLED = CallerTrace(TRACE, SPAN, True), CallerTrace(TRACE, SPAN, False)


@pytest.mark.parametrize(
    ("given", "read"),
    [
        (f"00-{TRACE}-{SPAN}-01", SAMPLED),
        (f" 00-{TRACE}-{SPAN}-03\t", SAMPLED),
        (f"00-{TRACE}-{SPAN}-02", UNSAMPLED),
        (f"cc-{TRACE}-{SPAN}-01-what-a-later-version-adds", SAMPLED),
        (f"00-{TRACE}-{SPAN}-01-more", None),
        (f"cc-{TRACE}-{SPAN}-01more", None),
        (f"ff-{TRACE}-{SPAN}-01", None),
        (f"00-{'0' * 32}-{SPAN}-01", None),
        (f"00-{TRACE}-{'0' * 16}-01", None),
        (f"00-{TRACE.upper()}-{SPAN}-01", None),
        (f"00-{TRACE}-{SPAN}-01\n", None),
        (f"00-{TRACE[1:]}-{SPAN}-01", None),
    ],
)
def test_a_traceparent_is_read_as_the_standard_says(given, read):
    assert caller_trace_in(given) == read


@given(st.none() | st.text() | st.dictionaries(st.just("traceparent"), st.text() | st.integers()))
def test_a_tool_calls_faulty_trace_leaves_the_requests_own(meta):
    origin = proposal_of(trace=SAMPLED).origin

    assert within_mcp_trace(origin, {"_meta": meta}) == origin


def test_a_header_that_is_given_twice_is_not_given():
    twice = [(b"traceparent", f"00-{TRACE}-{SPAN}-01".encode()), (b"authorization", b"Bearer one")] * 2
    exchange = Exchange({"headers": [*twice, (b"idempotency-key", b"k")]}, None, None)

    assert exchange.origin_of(proposal_of().origin.caller).caller_trace is None
    assert (exchange.bearer_token(), exchange.header(b"idempotency-key")) == (b"", b"k")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("METRICS_TOKEN", "hunter2"),
        ("OTLP_TRACES_URL", "hunter2:4317"),
        ("OTLP_HEADERS", '{"Authorization": "hunter2\\r\\nHost: other"}'),
    ],
)
def test_a_faulty_setting_is_named_and_not_quoted(monkeypatch, name, value):
    monkeypatch.setenv(f"PEHRA_{name}", value)

    with pytest.raises(CannotStart, match=name) as refused:
        read_settings()
    assert "hunter2" not in str(refused.value)


@pytest.fixture
def collector():
    with Collector() as running:
        yield running


def tracer_for(collector, **settings):
    return tracing.Tracer(collector.url, TelemetrySettings(**settings), "w1")


@pytest.mark.parametrize(
    ("ratio", "trace", "is_sent"),
    [(0, SAMPLED, True), (1, UNSAMPLED, False), (0, None, False), (1, None, True)],
)
async def test_the_callers_choice_to_sample_comes_before_the_ratio(collector, ratio, trace, is_sent):
    tracer = tracer_for(collector, trace_sample_ratio=ratio)
    tracer.note_answer(proposal_of(trace=trace), Answer("submitted"))
    await tracer.finish()

    assert len(collector.spans) == is_sent


async def test_a_strategys_order_starts_a_trace_that_links_to_its_callers(collector):
    tracer, proposal = tracer_for(collector, trace_sample_ratio=1), proposal_of(trace=UNSAMPLED, until_ms=1)
    tracer.note_answer(proposal, Answer("submitted"))
    await tracer.finish()

    (span,) = collector.spans_in(proposal.origin.trace_id)
    assert span.parent_span_id == b""
    assert [(link.trace_id.hex(), link.span_id.hex()) for link in span.links] == [(TRACE, SPAN)]


async def test_a_span_holds_nothing_that_the_caller_wrote(collector):
    tracer = tracer_for(collector, otlp_headers={"X-Key": "for the collector"})
    proposal = proposal_of(cancel("private") | {"provenance": {"user_message": "private"}}, trace=SAMPLED)
    tracer.note_answer(proposal, Answer("denied", "private", "d1", reasons=[MALFORMED.because("private")]))
    await tracer.finish()

    ((headers, body),) = collector.posts
    assert (headers["X-Key"], headers["Content-Type"]) == ("for the collector", "application/x-protobuf")
    assert [word for word in (b"private", b"CLIENT1", b"key1") if word in body] == []
    assert attributes_of(collector.spans[0])["pehra.codes"] == "MALFORMED_REQUEST"


async def test_only_doubt_and_unavailability_are_errors(collector):
    tracer = tracer_for(collector, trace_sample_ratio=1)
    denials = [Answer("denied", reasons=[each.because("No.")]) for each in (OVERLOADED, MALFORMED)]
    for answer in (Answer("unknown"), *denials, Answer("submitted")):
        tracer.note_answer(proposal_of(), answer)
    await tracer.finish()

    assert [span.status.code == Status.STATUS_CODE_ERROR for span in collector.spans] == [
        True,
        True,
        False,
        False,
    ]


async def test_what_waits_for_a_silent_collector_is_bounded(collector):
    tracer, proposal = tracer_for(collector), proposal_of(trace=SAMPLED)
    collector.may_answer.clear()
    tracer.note_answer(proposal, Answer("submitted"))
    sending = asyncio.create_task(tracer.step())
    await eventually(lambda: collector.posts)
    for _ in range(tracing.WAITING_MAX + 5):
        tracer.note_answer(proposal, Answer("submitted"))
    collector.may_answer.set()
    await sending
    await tracer.finish()

    assert tracer.fates == {"exported": tracing.WAITING_MAX + 1, "dropped": 5, "failed": 0}


async def test_one_client_cannot_use_up_the_others_traces(collector):
    tracer, noisy, quiet = tracer_for(collector), proposal_of(trace=SAMPLED), proposal_of(trace=SAMPLED)
    origin = replace(quiet.origin, caller=replace(quiet.origin.caller, client_id="CLIENT2"))
    flood = [noisy] * tracing.WAITING_MAX
    for proposal in (*flood, *[replace(quiet, origin=origin)] * 3, *flood):
        tracer.note_answer(proposal, Answer("submitted"))
    await tracer.finish()

    assert [attributes_of(span)["pehra.trace_id"] for span in collector.spans].count(origin.trace_id) == 3
    assert tracer.fates == {"exported": tracing.WAITING_MAX, "dropped": tracing.WAITING_MAX + 3, "failed": 0}


@pytest.mark.parametrize("status", [503, 307, None])
async def test_a_batch_is_tried_once_and_follows_no_redirect(collector, monkeypatch, status):
    if status:
        collector.status = status
    else:
        collector.may_answer.clear()
        monkeypatch.setattr(tracing, "SEND_SECONDS_MAX", 0.05)
    tracer = tracer_for(collector)
    tracer.note_answer(proposal_of(trace=SAMPLED), Answer("submitted"))
    await tracer.step()
    await tracer.finish()

    assert tracer.fates["failed"] == 1
    assert len(collector.posts) <= 1
