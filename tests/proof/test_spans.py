"""What gets signed, and what may expire."""

from datetime import UTC, datetime, timedelta
from hashlib import sha256

import pytest

from audit.cutting import Cutter
from audit.merkle import levels_of, path_of, root_by_path, root_of
from audit.record import Chain, mark_of
from gateway.errors import CannotStart
from gateway.proof.retention import months_due
from gateway.settings import read_settings
from tests.proof.history import NOW, rows_of, start_of, surveyed


def cut(rows, mark):
    spans = Cutter(start_of("a")).feed(surveyed(rows)).spans_to(mark_of(mark))
    assert spans[-1].link == mark_of(mark).hash
    return [(span.first, span.last, span.root is not None) for span in spans]


@pytest.mark.parametrize("size", [1, 2, 3, 5, 8, 13])
def test_a_path_leads_to_the_root_from_its_own_place_only(size):
    digests = [sha256(bytes([number])).digest() for number in range(size)]
    levels, root = list(levels_of(digests)), root_of(digests)
    for index, digest in enumerate(digests):
        path = path_of(levels, index)

        assert [n for n in range(size) if root_by_path(digest, n, size, path) == root] == [index]


def test_spans_are_bounded_and_keep_to_one_month_even_when_the_clock_steps_back():
    chain = Chain("a")
    rows = rows_of(chain, 1_030) + rows_of(chain, 2, NOW - timedelta(days=5)) + rows_of(chain, 1)

    assert cut(rows, rows[-1]) == [
        (1, 1_024, True),
        (1_025, 1_030, True),
        (1_031, 1_032, True),
        (1_033, 1_033, True),
    ]


def test_history_that_was_altered_before_signing_is_not_vouched_for():
    rows, rewritten = rows_of(Chain("a"), 5), rows_of(Chain("a"), 5)

    assert cut(rewritten, rows[-1]) == [(1, 5, False)]
    assert cut(rows[:4], rows[-1]) == [(1, 5, False)]
    assert cut([rows[0], *rows[2:]], rows[-1]) == [(1, 3, False), (4, 5, True)]


def test_a_tail_is_adopted_only_as_far_as_it_is_a_chain():
    rows = rows_of(Chain("a"), 5)
    (span,) = Cutter(start_of("a"), adopting=True).feed(surveyed(rows[:2] + rows[3:])).adopted()

    assert (span.last, span.adopted) == (2, True)


def test_only_whole_months_past_the_limit_are_due_whatever_the_clock_says():
    months = [datetime(year, month, 1, tzinfo=UTC) for year in range(2020, 2027) for month in range(1, 13)]

    assert months_due(months, datetime(2026, 6, 15, tzinfo=UTC), 5)[-1] == datetime(2021, 5, 1, tzinfo=UTC)
    assert len(months) - len(months_due(months, datetime(2099, 1, 1, tzinfo=UTC), 5)) == 61


@pytest.mark.parametrize(
    ("name", "value"),
    [("RETENTION_YEARS", "4"), ("RETENTION_YEARS", "0"), ("CHECKPOINT_COPY_URL", "http://copies.invalid/")],
)
def test_an_unsafe_setting_stops_the_start(monkeypatch, name, value):
    monkeypatch.setenv(f"PEHRA_{name}", value)

    with pytest.raises(CannotStart, match=f"PEHRA_{name}"):
        read_settings()
