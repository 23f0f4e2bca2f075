"""A kill gets ahead of a crowd of orders, without their replies being lost or put out of order."""

import asyncio
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from audit.store import JournalDown
from gateway.clock import Clock
from gateway.errors import Unavailable
from gateway.journal.records import Origin
from gateway.kills.switchboard import Switchboard
from gateway.live.replies import REPLIES_PER_TURN, Replies
from gateway.pipeline.proposal import THE_GATEWAY
from killswitch.board import Board
from killswitch.switch import Kill


def crowd(replies, count):
    futures = [asyncio.get_running_loop().create_future() for _ in range(count)]
    for number, future in enumerate(futures):
        replies.add(future, number)
    return futures


async def test_replies_are_handed_out_in_order_a_few_in_each_turn():
    replies = Replies()
    futures = crowd(replies, 3 * REPLIES_PER_TURN)

    handing = asyncio.create_task(replies.hand_out())
    await asyncio.sleep(0)

    assert [future.done() for future in futures] == [True] * REPLIES_PER_TURN + [False] * 2 * REPLIES_PER_TURN
    await handing
    assert [future.result() for future in futures] == list(range(len(futures)))


async def test_an_urgent_reply_passes_those_that_are_held_back():
    replies, urgent = Replies(), asyncio.get_running_loop().create_future()
    with replies.held_back():
        futures = crowd(replies, 3)
        replies.expect_urgently(urgent)
        await replies.hand_out()
        replies.add(urgent, "kill")

        assert (urgent.result(), any(future.done() for future in futures)) == ("kill", False)


async def test_a_hold_that_is_never_released_ends_by_itself():
    replies = Replies()
    with replies.held_back():
        futures = crowd(replies, 3)
        await asyncio.wait_for(replies.hand_out(), 10)

        assert all(future.done() for future in futures)


@pytest.mark.parametrize(("database_is_up", "acknowledged"), [(True, True), (False, False)])
async def test_past_a_busy_journal_a_kill_is_acknowledged_only_if_the_database_has_it(
    database_is_up, acknowledged
):
    async def flush(at_once):
        await asyncio.sleep(0.1)
        raise JournalDown("it failed")

    async def run(_):
        if not database_is_up:
            raise Unavailable("postgres", "it is down")

    async def add(_):
        return []

    journal = SimpleNamespace(is_busy=True, append=lambda _: None, flush=flush)
    kill_log, gate = SimpleNamespace(add=add, right_of_way=nullcontext), SimpleNamespace(in_flight={})
    switchboard = Switchboard(
        Board(), kill_log, gate, SimpleNamespace(run=run), None, journal, Clock(), False
    )

    with nullcontext() if acknowledged else pytest.raises(Unavailable):
        await switchboard.engage(
            Kill("k", "global", "", "freeze", "Why", "risk", 0), Origin(THE_GATEWAY, "", "t")
        )

    assert "k" in switchboard.board.engaged
    await asyncio.sleep(0.1)
