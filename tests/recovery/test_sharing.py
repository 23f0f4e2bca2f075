"""Which process reconciles which account."""

import asyncio
from datetime import UTC, datetime
from functools import partial
from unittest.mock import AsyncMock, Mock

import pytest

from gateway.book.rows import Account, Doubt
from gateway.ids import new_id
from gateway.live.books import Books, Change, LiveBook
from gateway.live.link import Link
from gateway.live.store import Store
from gateway.reconcile import reconciler
from gateway.reconcile.keeper import Bookkeeper
from gateway.reconcile.reconciler import Reconciler
from tests.footprint.test_calm_accounts import make_parts

CLIENTS = [f"C{number}" for number in range(120)]


@pytest.fixture
async def reconcilers(rig):
    """Three processes' worth, on the real Redis under another install's name, which the gateway leaves alone."""
    with rig.redis() as redis:
        store = Store(Link(f"unix://{redis.connection_pool.connection_kwargs['path']}"), new_id())
        redis.hset(f"{store.root}generation", "number", 1)
    store.trust(1)
    carrying = asyncio.create_task(store.link.run())
    parts = make_parts()
    parts.sync.settings.book_age_ms, parts.sync.directory.instruments.today = 900, "today"
    parts.sync.clock.now_ms = lambda: 5_000
    books = AsyncMock(of=LiveBook)
    yield [Reconciler(parts, store, books, Mock(), lambda: True) for _ in range(3)]
    carrying.cancel()
    await asyncio.wait([carrying])


def book_with_a_bad_row():
    book = LiveBook("C1")
    book.put(Account("C1", "today", unread=(Doubt("positions", "INFY", ""),)))
    return book


async def test_a_process_that_leaves_hands_over_its_accounts_and_still_trusts_redis(reconcilers):
    first, second, _ = reconcilers
    await first.refresh(LiveBook("C1"), wait=False)

    await first.leave()

    await second.refresh(LiveBook("C1"), wait=False)
    assert set(second.watches) == {"C1"}


async def test_an_account_with_a_bad_row_stays_watched_and_any_process_may_show_it(reconcilers):
    (owner, other, _), book = reconcilers, book_with_a_bad_row()
    owner._idle_ms = 0
    await owner.refresh(book, wait=False)
    shown = []

    for read_ms in (1_000, 4_900):
        owner.watches["C1"]._sync.partly_read_ms = read_ms
        await owner.step()
        shown.append(await other.is_fresh_but_for_bad_rows(book))

    assert (shown, set(owner.watches)) == ([False, True], {"C1"})


@pytest.fixture
async def lopsided(reconcilers, monkeypatch):
    """The first has every account, as after a rolling restart, and the other two have just joined."""
    monkeypatch.setattr(reconciler, "SHARE_MIN", 10)
    for each in reconcilers:
        each._idle_ms = 10**15
    for name in CLIENTS:
        await reconcilers[0].refresh(LiveBook(name), wait=False)
    for each in reconcilers[1:]:
        await each.step()
    return reconcilers


def let_rest(watches):
    for watch in watches:
        watch._is_pausing = True


async def take_steps(processes, count):
    for _ in range(count):
        for each in processes:
            await each.step()
        assert sorted(name for each in processes for name in each.watches) == sorted(CLIENTS)
    return [len(each.watches) for each in processes]


async def test_accounts_spread_to_processes_that_join_and_then_stay_put(lopsided):
    let_rest(lopsided[0].watches.values())

    assert await take_steps(lopsided, 1) == [95, 25, 0]
    assert await take_steps(lopsided, 3) == [44, 40, 36]
    settled = [dict(each.watches) for each in lopsided]
    await take_steps(lopsided, 2)
    assert [each.watches for each in lopsided] == settled


async def test_an_account_that_is_being_read_is_not_handed_over(lopsided):
    let_rest(lopsided[0].watches[name] for name in ("C7", "C90"))

    await take_steps(lopsided, 3)

    assert set(lopsided[1].watches) == {"C7", "C90"}


async def test_few_accounts_are_not_moved(lopsided, monkeypatch):
    monkeypatch.setattr(reconciler, "SHARE_MIN", len(CLIENTS))
    let_rest(lopsided[0].watches.values())

    assert await take_steps(lopsided, 2) == [120, 0, 0]


async def test_the_accounts_of_a_process_that_goes_are_shared_among_the_rest_at_once(lopsided):
    await lopsided[0].leave()
    assert await take_steps(lopsided[1:], 1) == [60, 60]

    await lopsided[1].leave()
    assert await take_steps(lopsided[2:], 1) == [120]


async def test_an_order_that_crosses_a_hand_over_starts_no_second_reconciler(lopsided):
    first, second, _ = lopsided
    let_rest([first.watches["C7"]])

    await asyncio.gather(first.refresh(LiveBook("C7"), wait=False), first._hand_over(1))
    await second.step()

    assert ("C7" in first.watches, "C7" in second.watches) == (False, True)


async def test_a_process_cannot_hand_over_what_another_has_taken(lopsided):
    await lopsided[1]._ask("hand_over", "C7")

    assert await take_steps(lopsided[::-1], 1) == [0, 0, 120]


async def test_a_process_that_could_not_cancel_gets_accounts_only_when_no_other_could(lopsided):
    first, unfit, third = lopsided
    unfit._is_fit = lambda: False
    await unfit.step()
    let_rest(first.watches.values())

    assert await take_steps(lopsided, 4) == [66, 0, 54]

    await first.leave()
    third._is_fit = lambda: False
    await third.step()
    assert await take_steps([unfit, third], 1) == [60, 60]


async def test_a_rebuild_stops_no_watch(lopsided):
    first, store = lopsided[0], lopsided[0]._store
    before = dict(first.watches)
    await store.link.call(
        ("HSET", f"{store.root}2:watched", *(word for name in CLIENTS for word in (name, "")))
    )
    await store.link.call(("HSET", f"{store.root}generation", "number", 2))
    store.trust(2)

    await first.step()

    assert first.watches == before


async def test_a_stopped_read_journals_the_change_that_had_left_and_makes_no_other(reconcilers):
    books, journal = Books(reconcilers[0]._store, Mock()), Mock()
    keeper, book = Bookkeeper(books, journal, Mock(now=lambda: datetime.now(UTC))), books.of("C1")
    book.generation = 1

    def open_day(day):
        for each in changes:
            each.cancel()
        return Change([Account("C1", day)])

    changes = [
        asyncio.create_task(keeper.change(book, "broker", partial(open_day, day)))
        for day in ("left", "waited")
    ]
    await asyncio.wait(changes)
    await books.update(book, lambda: None)

    assert [each.cancelled() for each in changes] == [True, True]
    assert (book.account.day, journal.append.call_count) == ("left", 1)
