"""Which process reconciles which account."""

import asyncio
from unittest.mock import AsyncMock, Mock

import pytest

from gateway.book.rows import Account, Doubt
from gateway.ids import new_id
from gateway.live.books import LiveBook
from gateway.live.link import Link
from gateway.live.store import Store
from gateway.reconcile import reconciler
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
    yield [Reconciler(parts, store, books, Mock()) for _ in range(3)]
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
    for name in CLIENTS:
        await reconcilers[0].refresh(LiveBook(name), wait=False)
    for each in reconcilers[1:]:
        await each.step()
    return reconcilers


def let_doze(watches):
    for watch in watches:
        watch._dozing_on = watch._basis()


async def take_steps(processes, count):
    for _ in range(count):
        for each in processes:
            await each.step()
        assert sorted(name for each in processes for name in each.watches) == sorted(CLIENTS)
    return [len(each.watches) for each in processes]


async def test_accounts_spread_to_processes_that_join_and_then_stay_put(lopsided):
    let_doze(lopsided[0].watches.values())

    assert await take_steps(lopsided, 1) == [95, 25, 0]
    assert await take_steps(lopsided, 3) == [44, 40, 36]
    settled = [dict(each.watches) for each in lopsided]
    await take_steps(lopsided, 2)
    assert [each.watches for each in lopsided] == settled


async def test_an_account_that_is_being_read_is_not_handed_over(lopsided):
    let_doze(lopsided[0].watches[name] for name in ("C7", "C90"))

    await take_steps(lopsided, 3)

    assert set(lopsided[1].watches) == {"C7", "C90"}


async def test_few_accounts_are_not_moved(lopsided, monkeypatch):
    monkeypatch.setattr(reconciler, "SHARE_MIN", len(CLIENTS))
    let_doze(lopsided[0].watches.values())

    assert await take_steps(lopsided, 2) == [120, 0, 0]


async def test_the_accounts_of_a_process_that_goes_are_shared_among_the_rest_at_once(lopsided):
    await lopsided[0].leave()
    assert await take_steps(lopsided[1:], 1) == [60, 60]

    await lopsided[1].leave()
    assert await take_steps(lopsided[2:], 1) == [120]


async def test_an_order_that_crosses_a_hand_over_starts_no_second_reconciler(lopsided):
    first, second, _ = lopsided
    let_doze([first.watches["C7"]])

    await asyncio.gather(first.refresh(LiveBook("C7"), wait=False), first._hand_over(1))
    await second.step()

    assert ("C7" in first.watches, "C7" in second.watches) == (False, True)


async def test_a_process_cannot_hand_over_what_another_has_taken(lopsided):
    await lopsided[1]._ask("hand_over", "C7")

    assert await take_steps(lopsided[::-1], 1) == [0, 0, 120]
