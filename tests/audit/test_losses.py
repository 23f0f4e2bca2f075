"""An accepted loss excuses what was gone at that moment, and nothing that happens later."""

from datetime import timedelta

import pytest

from audit.cutting import Cutter
from audit.losses import Losses, Run, gaps_in
from audit.pieces import Tally, check_pieces, pieces_of
from audit.record import Chain, mark_of
from audit.survey import Survey
from audit.verify import BrokenChain
from tests.proof.history import NOW, rows_of, start_of, surveyed

ROWS = rows_of(Chain("a"), 6)
SPANS = [
    *Cutter(start_of("a")).feed(surveyed(ROWS[:3])).spans_to(mark_of(ROWS[2])),
    *Cutter(mark_of(ROWS[2])).feed(surveyed(ROWS[3:])).spans_to(mark_of(ROWS[5])),
]


def check(*present):
    pieces = [piece for span in SPANS for piece in pieces_of(span)]
    losses = Losses(NOW + timedelta(days=1), {"a": [Run("a", 2, 3)]})
    tally = check_pieces(pieces, {"a": surveyed(ROWS[seq - 1] for seq in present)}, losses, Tally())
    return tally.records, tally.lost


async def test_the_gaps_are_the_signed_records_that_clickhouse_lacks(rig):
    rows = rows_of(Chain("a"), 4_200)
    await rig.connection.insert(b"".join([*rows[2:5], *rows[3:5], *rows[6:4_100], *rows[4_150:]]))
    await rig.connection.insert(b"".join([*rows_of(Chain("cut"), 2), *rows_of(Chain("unknown"), 1)]))
    survey = Survey(f"chdb://{rig.clickhouse.path}")
    runs = await survey.runs()
    await survey._connection.close()

    assert list(gaps_in({"a": 4_120, "cut": 5, "gone": 3, "new": 0}, runs)) == [
        ("a", 1, 2),
        ("a", 6, 6),
        ("a", 4_101, 4_120),
        ("cut", 3, 5),
        ("gone", 1, 3),
    ]


def test_a_span_with_an_accepted_gap_is_lost_until_its_records_are_put_back():
    assert check(1, 4, 5, 6) == (3, 3)
    assert check(1, 2, 3, 4, 5, 6) == (6, 0)


@pytest.mark.parametrize("present", [(1, 4, 6), (1,), (4, 5, 6), (1, 3, 4, 5, 6)])
def test_a_record_that_goes_or_comes_after_the_acceptance_is_a_fault(present):
    with pytest.raises(BrokenChain, match="is missing"):
        check(*present)
