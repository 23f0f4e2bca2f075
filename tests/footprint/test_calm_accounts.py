import asyncio
from unittest.mock import AsyncMock, Mock

import pytest
from msgspec.structs import replace

from brokers.model import Ticket
from gateway.book.rows import Order, Request
from gateway.live.books import LiveBook
from gateway.reconcile.reconciler import Reconciler
from gateway.reconcile.watch import AccountWatch

TICKET = Ticket(
    exchange="NSE",
    symbol="INFY",
    side="BUY",
    quantity=1,
    order_type="LIMIT",
    product="MIS",
    price=10,
    validity="DAY",
)
WORKING = Order("o1", "C1", "2027-01-04", TICKET, 10, "working", 0)
CANCEL = Request("r1", "CANCEL_ORDER", "key", 0, 0)


def make_parts():
    parts = Mock()
    parts.background.spawn = lambda work: work.close() or Mock()
    parts.sync.settings = Mock(mismatch_seconds=1, idle_seconds=1, unknown_alert_seconds=1, book_age_ms=1)
    parts.sync.directory.sessions = {"C1": "first login"}
    parts.sync.clock.now_ms = lambda: -1
    return parts


@pytest.fixture
async def paused():
    """Makes a watch that is pausing, with no read due."""
    tasks = []

    async def pause(*orders, streaming=True):
        watch = AccountWatch(make_parts(), LiveBook("C1"))
        for order in orders:
            watch.book.put(order)
        watch._streaming, watch._whole_due_at = streaming, float("inf")
        tasks.append(asyncio.create_task(watch._pause(0)))
        await asyncio.sleep(0)
        return watch

    yield pause
    for task in tasks:
        task.cancel()


async def test_a_calm_account_is_left_alone_until_its_book_changes(paused):
    watch = await paused(WORKING)
    assert not watch.rouse_if_changed()
    assert not watch._wake.is_set()

    watch.book.version += 1

    assert watch.rouse_if_changed()
    assert watch._wake.is_set()


@pytest.mark.parametrize(
    "stir",
    [
        lambda watch: watch.read_now(),
        lambda watch: watch.book.put(replace(WORKING, requests=(CANCEL,))),
        lambda watch: setattr(watch, "_prompted", True),
        lambda watch: setattr(watch, "_light_turn", 1),
        lambda watch: setattr(watch, "_whole_turn", 1),
        lambda watch: setattr(watch, "_listing", asyncio.Future()),
    ],
)
@pytest.mark.parametrize("streaming", [True, False])
async def test_an_account_is_at_rest_only_while_nothing_is_wanted_of_it(paused, stir, streaming):
    watch = await paused(WORKING, streaming=streaming)
    assert watch.is_at_rest

    stir(watch)

    assert not watch.is_at_rest


async def test_a_new_login_wakes_a_calm_account(paused):
    watch = await paused()
    watch._parts.sync.directory.sessions = {"C1": "second login"}

    assert watch.rouse_if_changed()
    assert watch._wake.is_set()


@pytest.mark.parametrize(
    ("order", "streaming"),
    [
        (replace(WORKING, requests=(CANCEL,)), True),
        (replace(WORKING, state="unknown"), True),
        (WORKING, False),
    ],
    ids=["a request is open", "an order is unknown", "nothing is pushed"],
)
async def test_an_account_with_anything_unsettled_is_never_left_alone(paused, order, streaming):
    assert (await paused(order, streaming=streaming)).rouse_if_changed()


async def test_a_stream_that_ends_wakes_a_calm_account(paused):
    async def updates(_):
        yield Mock()

    watch = await paused(WORKING)
    watch._prompted = True
    watch._parts.sync.brokers = {"kite": Mock(reader=Mock(updates=updates))}
    listening = asyncio.create_task(watch._listen(Mock(login=Mock(broker="kite"))))
    await asyncio.sleep(0)
    listening.cancel()

    assert watch._wake.is_set()


async def test_an_account_is_given_up_only_if_no_page_names_it():
    pages = {"0": ("7", 9, {"C1": 0}), "7": ("9", 9, {}), "9": ("0", 9, {"C2": 0})}
    store = Mock(generation=0, run=AsyncMock(side_effect=lambda *words: pages[words[-1]]))
    reconciler = Reconciler(make_parts(), store, Mock(), Mock(), lambda: True)
    watches = {name: Mock(book=LiveBook(name), partly_read_ms=0, shared_ms=0) for name in ("C1", "C2", "C3")}
    reconciler.watches.update(watches)

    await reconciler.step()

    assert set(reconciler.watches) == {"C1", "C2"}
    assert [each.stop.called for each in watches.values()] == [False, False, True]
    assert watches["C2"].rouse_if_changed.called
