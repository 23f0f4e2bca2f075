import json
from collections import Counter, deque

import pytest
import structlog
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client import Histogram

from gateway import logs
from gateway.pipeline.answers import Answer
from gateway.policy.reasons import Reason
from gateway.refusals import MALFORMED, OVERLOADED
from gateway.telemetry.buckets import SECONDS, Buckets
from gateway.telemetry.families import histogram
from gateway.telemetry.tally import Tally
from gateway.telemetry.ways import way_of
from tests.telemetry.samples import proposal_of


@given(st.lists(st.sampled_from(SECONDS) | st.floats(0, 20)))
def test_a_histogram_is_the_one_that_the_library_would_make(values):
    ours, theirs = Buckets(), Histogram("pehra_seconds", "Some.", buckets=SECONDS, registry=None)
    for value in values:
        ours.add(value)
        theirs.observe(value)

    expected = [each for each in theirs.collect()[0].samples if not each.name.endswith("_created")]
    assert histogram("seconds", "Some.", ours).samples == expected


def test_a_stage_lasts_from_the_end_of_the_one_before_and_counts_each_time_it_is_passed():
    tally, proposal = Tally(), proposal_of()
    proposal.laps.started, proposal.laps.ends = 10, [("facts", 11), ("policy", 13), ("facts", 17)]
    tally.note_answer(proposal, Answer("submitted"))

    timed = {name: (sum(each.counts), each.total) for name, each in tally.stage_seconds.items() if each.total}
    assert timed == {"facts": (2, 5), "policy": (1, 2)}


def test_a_denial_counts_once_under_each_of_its_codes():
    tally, proposal = Tally(), proposal_of()
    reasons = [MALFORMED.because("One."), MALFORMED.because("Two."), OVERLOADED.because("Three.")]
    tally.note_unparsed(proposal.origin, Answer("denied", reasons=reasons))
    tally.note_answer(proposal, Answer("denied", reasons=reasons[2:]))
    tally.note_refusal(reasons[2:])

    assert +Counter(tally.denials) == {"MALFORMED_REQUEST": 1, "OVERLOADED": 2}
    assert tally.shed == 3


def test_an_adaptors_own_words_make_no_series():
    tally = Tally()
    for code in ("INVALID_ORDER", "order 17 was refused"):
        tally.note_answer(proposal_of(), Answer("rejected", reasons=[Reason(code, "No.", None, None, "")]))

    assert +Counter(tally.rejections) == {"INVALID_ORDER": 1}


@pytest.mark.parametrize(
    ("fields", "way"),
    [
        ({}, "rest"),
        ({"via": "kite"}, "kite"),
        ({"via": "mcp", "until_ms": 1}, "strategy"),
        ({"until_ms": 1, "staff_cancel": True}, "strategy"),
        ({"via": "mcp", "grant": object()}, "approval"),
        ({"role": "risk", "square_off": True}, "staff"),
        ({"role": "system", "kill_id": "k1"}, "kill"),
        ({"role": "system"}, "gateway"),
    ],
)
def test_the_way_in_is_what_sent_the_request_this_time(fields, way):
    assert way_of(proposal_of(**fields)) == way


@pytest.fixture
def lines(monkeypatch):
    """What would be written, with no thread to take it away."""
    monkeypatch.setattr(logs, "_lines", waiting := deque())
    monkeypatch.setattr(logs.LogSink, "_drain", lambda _: None)
    monkeypatch.setattr(logs.logging, "basicConfig", lambda **_: None)
    before = structlog.get_config()
    logs.start_logging()
    yield waiting
    structlog.configure(**before)


def test_a_plain_line_has_the_form_of_any_other(lines):
    structlog.get_logger().info("order", status=201, codes=[])
    logs.log_plainly("order", {"status": 201, "codes": []})

    usual, plain = map(json.loads, lines)
    assert list(plain.items())[:-1] == list(usual.items())[:-1]
    assert usual["timestamp"][:19] <= plain["timestamp"][:19]
    assert plain["timestamp"].endswith("Z")


def test_only_an_error_with_an_exception_is_a_fault(lines):
    log, before = structlog.get_logger(), logs.faults.total()
    log.error("part_not_ready")
    log.warning("a library's words", exc_info=ValueError())
    log.error("background_work_failed", exc_info=ValueError())
    log.exception("request_failed")

    assert logs.faults.total() - before == 2
