"""An answer that takes long keeps its caller waiting, and ends when the caller leaves."""

import asyncio
import json

import pytest

from gateway.api import patience
from gateway.errors import Unavailable


@pytest.fixture
async def slow(monkeypatch):
    monkeypatch.setattr(patience, "SILENT_SECONDS_MAX", 0)
    ending = asyncio.get_running_loop().create_future()

    async def work():
        return await ending

    pieces = (await patience.answer_patiently(work())).body_iterator
    assert [await anext(pieces) for _ in range(3)] == [b"\n"] * 3
    return ending, pieces


async def test_the_result_follows_the_line_breaks_as_json(slow):
    ending, pieces = slow
    ending.set_result({"replayed": 7})

    assert json.loads(b"".join([piece async for piece in pieces])) == {"replayed": 7}


async def test_a_late_failure_is_a_refusal_and_has_no_counts(slow):
    ending, pieces = slow
    ending.set_exception(Unavailable("journal", "it is down"))

    answer = json.loads(b"".join([piece async for piece in pieces]))

    assert (answer["status"], answer["reasons"][0]["observed"]) == ("denied", "journal")


async def test_the_work_ends_when_its_caller_leaves(slow):
    ending, pieces = slow

    await pieces.aclose()

    assert ending.cancelled()
