from dataclasses import replace

import pytest

from benchmarks.soak import Stretch, verdict

USUAL = Stretch(6_000, 0, 12, 30, 0, 500, 500, 20, 30, 80)


@pytest.mark.parametrize(
    ("later", "is_flat"),
    [
        ({"gateway_mb": 600, "disk_mb": 300}, True),
        ({"gateway_mb_less_book": 600}, False),
        ({"parts": 200}, False),
        ({"p99_ms": 90}, False),
        ({"refused": 1}, False),
    ],
)
def test_only_the_book_and_the_journal_may_grow(later, is_flat):
    assert verdict([USUAL] * 10 + [replace(USUAL, **later)] * 10)["flat"] is is_flat
