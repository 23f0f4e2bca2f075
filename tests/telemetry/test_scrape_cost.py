"""A scrape leaves the event loop and ClickHouse to the orders."""

import asyncio
from types import SimpleNamespace as Fake
from unittest.mock import AsyncMock

from gateway.telemetry import page
from gateway.telemetry.gauges import BOOKS_AT_ONCE, book_gauges


def core_with(count):
    book = Fake(generation=1, synced_at_ms=1_000, account=Fake(mismatches=["INFY"]), doubtful={})
    return Fake(
        reconciler=Fake(watches=dict.fromkeys(range(count), Fake(book=book, failure=None))),
        redis=Fake(problem=None, generation=1),
        journal=Fake(problem=None),
        clock=Fake(now_ms=lambda: 3_000),
    )


async def test_other_work_runs_while_many_books_are_counted():
    counting, turns = asyncio.create_task(book_gauges(core_with(10 * BOOKS_AT_ONCE + 1))), 0
    while not counting.done():
        turns += 1
        await asyncio.sleep(0)
    figures = {each.name: each.samples[0].value for each in counting.result()}

    assert turns > 10
    assert figures["pehra_books_watched"] == figures["pehra_position_mismatches"] == 10 * BOOKS_AT_ONCE + 1
    assert figures["pehra_oldest_book_seconds"] == 2


async def test_books_that_redis_loses_during_the_count_are_left_out():
    core = core_with(1)
    asyncio.get_running_loop().call_soon(setattr, core.redis, "generation", 2)

    assert await book_gauges(core) == []


async def test_parts_are_counted_once_a_minute_and_left_out_while_the_journal_is_down(monkeypatch):
    core, lines = core_with(0), AsyncMock(side_effect=[[b"7"], [b"8"]])
    core.policy = Fake(pack=None)
    for name in ("counted", "gauges"):
        monkeypatch.setattr(page, name, lambda *_: ())
    scraped, seen = page.Page(core, None, None, None, Fake(lines=lines)), []
    for now in (0, page.PARTS_SECONDS - 1, page.PARTS_SECONDS):
        monkeypatch.setattr(page, "monotonic", lambda now=now: now)
        seen.append(b"pehra_journal_parts 7.0" in await scraped.text())
    core.journal.problem = "down"

    assert seen == [True, True, False]
    assert b"pehra_journal_parts" not in await scraped.text()
