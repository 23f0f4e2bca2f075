"""An order waits longer for its account to be read only while other accounts are being read."""

import asyncio
from types import SimpleNamespace

import pytest

from gateway.pipeline.freshener import CROWD, WAITS_IN_A_CROWD, Freshener


class Reads:
    """Each account is fresh after the number of waits that it needs."""

    def __init__(self):
        self.waits = {}

    async def refresh(self, book, *, wait):
        await asyncio.sleep(0)
        for _ in range(5 if book.needs > 1 else 0):
            await asyncio.sleep(0)
        self.waits[book.name] = self.waits.get(book.name, 0) + 1

    def is_fresh(self, book):
        return self.waits.get(book.name, 0) >= book.needs


@pytest.mark.parametrize(("others", "waits"), [(0, 1), (CROWD - 1, 1), (CROWD, 2)])
async def test_a_second_wait_needs_a_crowd_that_is_moving(others, waits):
    reads = Reads()
    freshener = Freshener(None, reads, None, None, None, 0)
    books = [SimpleNamespace(name="slow", needs=WAITS_IN_A_CROWD)]
    books += [SimpleNamespace(name=number, needs=1) for number in range(others)]

    await asyncio.gather(*(freshener._refresh([book], wait=True) for book in books))

    assert reads.waits["slow"] == waits
