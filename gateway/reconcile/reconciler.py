"""Shares the accounts that need watching among the processes, one reconciler to each."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Literal, NamedTuple

import structlog
from msgspec.structs import replace

from gateway.book.rows import Order
from gateway.ids import new_id
from gateway.live.books import Books, Change, LiveBook
from gateway.live.store import Script, Store
from gateway.market.closing import has_closed
from gateway.pipeline.settler import Settler
from gateway.reconcile.watch import AccountWatch, WatchParts

STEP_SECONDS = 0.5
# A process unheard of for this long loses its accounts to another.
OWNER_LIFE_MS = 3_000
WAIT_SECONDS_MAX = 1.5
# Long enough for the usual read by another process, which cannot be hurried.
CONFIRM_SECONDS_MAX = 6.0
# Long enough for another process to act on a pushed update.
OTHER_OWNER_SECONDS = 0.3
GTT_LIST_SECONDS_MAX = 4.0
READS_AT_ONCE = 50
# A process reads this many on time, so up to here no account is moved for the sake of balance.
SHARE_MIN = 1_000
# Or accounts would move whenever one came or went.
SHARE_SLACK = 1.1
# Half of what the process that takes them reads in a step.
HANDED_OVER_AT_ONCE = 25

log = structlog.get_logger()


class _Holding(NamedTuple):
    next_cursor: str
    share: int
    # Of each account asked about that is the caller's own.
    versions: dict[str, int]


_WATCH = Script("watch", _Holding)
_UNWATCH = Script("unwatch", bool)
_WATCHED = Script("watched", dict[str, int])
_PARTLY_READ = Script("partly_read", int)


class Reconciler:
    def __init__(
        self, parts: WatchParts, store: Store, books: Books, settler: Settler, is_fit: Callable[[], bool]
    ) -> None:
        """`is_fit` tells whether this process could send a kill's cancels."""
        self.watches: dict[str, AccountWatch] = {}
        self._parts = parts
        self._store = store
        self._books = books
        self._settler = settler
        self._is_fit = is_fit
        self._clock = parts.sync.clock
        self._gap_for = parts.sync.book_gap_seconds
        self._process = new_id()
        settings = parts.sync.settings
        self._idle_ms = round(settings.idle_seconds * 1000)
        self._alert_ms = round(settings.unknown_alert_seconds * 1000)
        self._fresh_ms = min(settings.book_age_ms * 2 // 3, self._idle_ms)
        self._next_idle_check_ms: dict[str, int] = {}
        self._handing_over: list[str] = []
        self._stepped_generation = 0

    def owned_books(self) -> list[LiveBook]:
        generation = self._store.generation
        return [watch.book for watch in self.watches.values() if watch.book.generation == generation]

    def proven_clients(self) -> Iterator[str]:
        return (name for name, watch in self.watches.items() if watch.book.synced_at_ms and not watch.failure)

    async def watched_books(self) -> list[LiveBook]:
        """Every account that any process watches, up to date."""
        versions = await self._store.run(_WATCHED)
        books = [self._books.of(client_id) for client_id in versions]
        await self._read_changed(books, versions)
        return books

    def is_fresh(self, book: LiveBook) -> bool:
        now_ms = self._clock.now_ms()
        return (
            book.generation == self._store.generation
            and now_ms - book.synced_at_ms < self._fresh_ms
            and not book.account.dead_login
            and book.account.day == self._parts.sync.directory.instruments.today
        )

    async def is_fresh_but_for_bad_rows(self, book: LiveBook) -> bool:
        """Such a book may be shown. Nothing may be concluded from it."""
        if book.account.dead_login or book.account.day != self._parts.sync.directory.instruments.today:
            return False
        if not book.account.bad_rows:
            return False
        return self._clock.now_ms() - await self._share_partial_read(book) < self._fresh_ms

    async def _share_partial_read(self, book: LiveBook) -> int:
        watch = self.watches.get(book.client_id)
        return await self._store.run(_PARTLY_READ, book.client_id, watch.partly_read_ms if watch else 0)

    async def refresh(self, book: LiveBook, *, wait: bool = True) -> None:
        """See that some process watches the account, and give it a moment to read it."""
        is_mine = (await self._ask("one", book.client_id)).versions
        if is_mine and book.client_id not in self._handing_over:
            self._watch(book)
        await self._books.read(book)
        if not wait or self.is_fresh(book):
            return
        directory, seconds = self._parts.sync.directory, WAIT_SECONDS_MAX + self._gap_for(book.client_id)
        if book.account.day != directory.instruments.today and directory.limits_of(book.client_id).gtt_orders:
            seconds += GTT_LIST_SECONDS_MAX
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                if is_mine and (watch := self.watches.get(book.client_id)):
                    await watch.read_now()
                    return
                while not self.is_fresh(book) and not book.account.dead_login:
                    await asyncio.sleep(0.05)
                    await self._books.read(book)

    async def confirm(self, book: LiveBook) -> bool:
        """Whether a read of the broker that began after this call has confirmed the book, in a short wait."""
        asked_ms = self._clock.now_ms()
        await self.refresh(book, wait=False)
        with suppress(TimeoutError):
            async with asyncio.timeout(CONFIRM_SECONDS_MAX):
                while book.synced_at_ms < asked_ms and not book.account.dead_login:
                    if watch := self.watches.get(book.client_id):
                        await watch.read_now()
                        if watch.failure:
                            break
                    if book.synced_at_ms < asked_ms:
                        await asyncio.sleep(0.05)
                        await self._books.read(book)
        return book.synced_at_ms >= asked_ms

    async def list_gtts(self, book: LiveBook) -> None:
        """Give the broker's list of GTTs a moment to be read, if GTTs are on for the client."""
        if not self._parts.sync.directory.limits_of(book.client_id).gtt_orders:
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(GTT_LIST_SECONDS_MAX):
                if watch := self.watches.get(book.client_id):
                    await watch.list_gtts_now()
                while not watch and not book.account.gtts_listed:
                    await asyncio.sleep(0.05)
                    await self._books.read(book)

    async def catch_up(self, *client_ids: str) -> None:
        """Give fills and cancels that the broker already knows of a moment to reach these books."""
        reads = (
            watch.read_orders_now()
            if (watch := self.watches.get(name))
            else asyncio.sleep(OTHER_OWNER_SECONDS + self._gap_for(name))
            for name in client_ids
        )
        with suppress(TimeoutError):
            await asyncio.wait_for(
                asyncio.gather(*reads), WAIT_SECONDS_MAX + 2 * max(map(self._gap_for, client_ids), default=0)
            )

    async def step(self) -> None:
        """A page at a time, so that orders never wait long for Redis or for this process."""
        lost, cursor, generation = set(self.watches), "", self._store.generation
        while cursor != "0":
            # After a rebuild no account has an owner, and one that is taken again must not count twice.
            held = len(self.watches) - (0 if generation == self._stepped_generation else len(lost))
            cursor, share, versions = await self._ask("page", held, cursor or "0")
            lost.difference_update(versions)
            if cursor == "0":
                for client_id in lost:
                    self._unwatch(client_id)
            await self._tend(versions)
        self._stepped_generation = generation
        await self._hand_over(len(self.watches) - round(share * SHARE_SLACK))

    async def _ask(
        self, action: Literal["one", "page", "hand_over"], *words: str | int, life_ms: int = OWNER_LIFE_MS
    ) -> _Holding:
        fit_ms = life_ms if self._is_fit() else 0
        return await self._store.run(_WATCH, self._process, life_ms, fit_ms, SHARE_MIN, action, *words)

    async def _hand_over(self, surplus: int) -> None:
        """Without this, a rolling restart would leave most accounts with one process for the rest of the day."""
        if surplus <= 0:
            return
        at_rest = (name for name, watch in self.watches.items() if watch.is_at_rest)
        self._handing_over = list(islice(at_rest, min(surplus, HANDED_OVER_AT_ONCE)))
        for client_id in self._handing_over:
            self._unwatch(client_id)
        try:
            await self._ask("hand_over", *self._handing_over)
        finally:
            self._handing_over = []

    async def _tend(self, versions: dict[str, int]) -> None:
        watches = [self.watches.get(name) or self._watch(self._books.of(name)) for name in versions]
        await self._read_changed([watch.book for watch in watches], versions)
        now_ms = self._clock.now_ms()
        for watch in watches:
            book = watch.book
            if watch.rouse_if_changed():
                await self._settle_abandoned(book)
                await self._raise_old_unknowns(book)
            if (read_ms := watch.partly_read_ms) > watch.shared_ms:
                await self._share_partial_read(book)
                watch.shared_ms = read_ms
            if now_ms >= self._next_idle_check_ms.get(book.client_id, 0):
                await self._let_go_if_idle(book)

    async def leave(self) -> None:
        """With no life left, this process loses its accounts at another's next step."""
        await self._ask("hand_over", life_ms=0)

    def _watch(self, book: LiveBook) -> AccountWatch:
        if book.client_id not in self.watches:
            self.watches[book.client_id] = AccountWatch(self._parts, book)
        return self.watches[book.client_id]

    def _unwatch(self, client_id: str) -> None:
        if watch := self.watches.pop(client_id, None):
            watch.stop()

    async def _read_changed(self, books: list[LiveBook], versions: dict[str, int]) -> None:
        generation = self._store.generation
        behind = [book for book in books if book.edition != (generation, versions[book.client_id])]
        for start in range(0, len(behind), READS_AT_ONCE):
            await asyncio.gather(*map(self._books.read, behind[start : start + READS_AT_ONCE]))

    async def _settle_abandoned(self, book: LiveBook) -> None:
        now_ms = self._clock.now_ms()
        overdue = [
            (order, request)
            for order in book.unfinished.values()
            for request in order.requests
            if request.stage == "open" and request.deadline_ms < now_ms
        ]
        if overdue:
            reading = await self._books.read(book)
            for order, request in overdue:
                await self._settler.settle_if_abandoned(order, request, reading.now_ms)

    async def _raise_old_unknowns(self, book: LiveBook) -> None:
        before_ms = self._clock.now_ms() - self._alert_ms

        def old() -> list[Order]:
            return [each for each in book.unknown() if not each.raised and each.unknown_since_ms < before_ms]

        if old():
            raising = lambda: Change([replace(order, raised=True) for order in old()])  # noqa: E731
            for row in await self._parts.sync.keeper.change(book, "raised_to_staff", raising):
                log.error(
                    "order_still_unknown", client_id=row.client_id, order_id=getattr(row, "order_id", "")
                )

    async def _let_go_if_idle(self, book: LiveBook) -> None:
        now_ms = self._clock.now_ms()
        self._next_idle_check_ms[book.client_id] = now_ms + min(self._idle_ms, 5_000)
        held = [key[:2] for key, line in book.lines.items() if line.is_active or line.undrawn]
        self._parts.sync.quotes.wanted.update(held)
        needs_a_person = book.account.mismatches or book.account.unmapped or book.account.bad_rows
        if held or book.unfinished or needs_a_person or any(book.unknown()):
            return
        directory = self._parts.sync.directory
        if not all(has_closed(directory, order, now_ms) for order in book.given_up.values()):
            return
        if await self._store.run(_UNWATCH, self._process, book.client_id, book.version, self._idle_ms):
            book.synced_at_ms = 0
            self._unwatch(book.client_id)
