from types import SimpleNamespace

import pytest

from brokers.breaker import FAILURES_TO_OPEN, PROBE_INTERVAL_MS, Breaker


@pytest.fixture
def clock():
    return SimpleNamespace(now_ms=0)


@pytest.fixture
def breaker(clock):
    return Breaker(lambda: clock.now_ms)


def fail(record, times=FAILURES_TO_OPEN):
    for _ in range(times):
        record(answered=False)


@pytest.mark.parametrize("kind", ["read", "write"])
def test_only_an_unbroken_run_of_failures_opens_it(breaker, kind):
    record = getattr(breaker, f"record_{kind}")
    fail(record, FAILURES_TO_OPEN - 1)
    record(answered=True)
    fail(record, FAILURES_TO_OPEN - 1)
    assert breaker.admit() is None

    fail(record, 1)

    assert f"{kind}s got no usable answer" in breaker.admit()


def test_a_good_read_does_not_excuse_failing_writes(breaker):
    fail(breaker.record_write)

    breaker.record_read(answered=True)

    assert breaker.admit() is not None


def test_failing_reads_keep_it_open_until_one_is_answered(breaker, clock):
    fail(breaker.record_read)
    clock.now_ms += 10 * PROBE_INTERVAL_MS
    assert breaker.admit() is not None

    breaker.record_read(answered=True)

    assert breaker.admit() is None


def test_one_probe_goes_through_after_a_quiet_interval_and_looking_does_not_use_it(breaker, clock):
    fail(breaker.record_write)
    clock.now_ms += PROBE_INTERVAL_MS - 1
    assert breaker.admit() is not None

    clock.now_ms += 1

    assert breaker.problem is None
    assert [breaker.admit() is None for _ in range(3)] == [True, False, False]


@pytest.mark.parametrize("answered", [True, False])
def test_a_probe_closes_it_only_if_it_is_answered(breaker, clock, answered):
    fail(breaker.record_write)
    clock.now_ms += PROBE_INTERVAL_MS
    breaker.admit()

    breaker.record_write(answered=answered)

    assert [breaker.admit() is None for _ in range(2)] == [answered, answered]
