"""The shared books, and this process's copy of each.

Every write names the version that it was worked out from, and does nothing if the book has moved on.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from brokers.model import Outcome
from gateway.book.book import DUPLICATE_MS, Book
from gateway.book.rows import Earmark, Order, Request, Row
from gateway.errors import Unavailable
from gateway.live.claims import KEY_LIFE_MS, Claim, Hold
from gateway.live.kill_log import KillLog, KillNews
from gateway.live.link import TIMEOUT_SECONDS, Word
from gateway.live.store import Script, Store

# Each lost race means that another process got its write in, so this is only ever reached in a storm.
RACES_MAX = 50
CONTENDED = "other processes kept changing the client's book"

_TIMEOUT_MS = int(TIMEOUT_SECONDS * 1000)

AnyRow = TypeVar("AnyRow", bound=Row)
_encode = msgspec.json.Encoder().encode


class Reading(Struct):
    # Redis's clock.
    now_ms: int
    version: int
    base: int
    synced_at_ms: int
    slots: str
    claim: Claim | None
    outcome: Outcome | None
    kills: KillNews
    rows: list[Row]
    # These come only with a key. Exposures are in whole rupees, and the last two are in one underlying.
    minute: int = 0
    firm_total: int = 0
    firm_security: int = 0
    own_share: int = 0
    # How many of the client's requests have been held, the key's own hold, and those of the last few seconds.
    holds: int = 0
    hold: Hold | None = None
    recent_holds: tuple[Hold, ...] = ()
    # The requests in each span that was asked about.
    windows: tuple[int, ...] = ()


class Reservation(Struct):
    """`order` is numbered for the reading that it was decided on, and its last request is the new one."""

    order: Order
    claim: Claim
    slot: str
    slot_free_at_ms: int
    underlying: str
    share_rupees: int
    siblings: dict[str, int]
    # How long the request counts in the broker's longest window.
    kept_ms: int


class Change(Struct, frozen=True):
    rows: Sequence[Row] = ()
    replace_all: bool = False
    # When a read of the broker that confirmed the whole book began.
    synced_at_ms: int = 0


class LiveBook(Book):
    def __init__(self, client_id: str) -> None:
        super().__init__(client_id)
        self.generation = 0
        self.version = 0
        self.synced_at_ms = 0
        self.has_holds = False
        # Writers in one process take turns, so that only other processes can make a write start again.
        self.turn = asyncio.Lock()

    @property
    def edition(self) -> tuple[int, int]:
        return self.generation, self.version


_READ = Script("read", Reading)
_RESERVE = Script("reserve", bool)
_EARMARK = Script("earmark", bool)
_HOLD = Script("hold", bool)
_RELEASE = Script("release", bool)
_SETTLE = Script("settle", bool)
_UPDATE = Script("update", bool)
_DISOWN = Script("disown", bool)


class Books:
    def __init__(self, store: Store, kill_log: KillLog) -> None:
        self._store = store
        self._kill_log = kill_log
        self.cached: dict[str, LiveBook] = {}

    def of(self, client_id: str) -> LiveBook:
        """As last read, which may be never."""
        return self.cached.get(client_id) or self.cached.setdefault(client_id, LiveBook(client_id))

    async def current(self, client_id: str) -> LiveBook:
        book = self.of(client_id)
        await self.read(book)
        return book

    async def read(
        self,
        book: LiveBook,
        key_digest: str = "",
        underlying: str = "",
        spans: str = "",
        *,
        is_call: bool = False,
    ) -> Reading:
        """Bring the copy up to date. `is_call` marks the account as in use, which keeps it reconciled."""
        have = book.version if book.generation == self._store.generation else 0
        reading = await self._store.run(
            _READ, book.client_id, have, self._kill_log.seen, key_digest, +is_call, underlying, spans
        )
        if reading.version < have:
            await self._store.run(_DISOWN)
            raise Unavailable("redis", "part of its state has gone")
        self._kill_log.take(reading.kills)
        if book.generation != self._store.generation or book.version < reading.base:
            book.clear()
            book.generation, book.version = self._store.generation, 0
        _take_in(book, reading.rows)
        book.synced_at_ms, book.has_holds = reading.synced_at_ms, reading.holds > 0
        return reading

    async def reserve(self, book: LiveBook, seen: Reading, wanted: Reservation) -> bool:
        order = wanted.order
        if order.generation != self._store.generation:
            return False
        request = order.requests[-1]
        not_after_ms, siblings = seen.now_ms + _TIMEOUT_MS, _versions(wanted.siblings)
        words = (
            *(book.client_id, seen.version, not_after_ms, request.key_digest, request.id),
            *(_encode(wanted.claim), KEY_LIFE_MS, wanted.slot, wanted.slot_free_at_ms),
            *(wanted.underlying, wanted.share_rupees, siblings, seen.holds, wanted.kept_ms),
            *(order.order_id, _encode(order)),
        )
        if reserved := await self._store.run(_RESERVE, *words):
            _take_in(book, (order,))
        return reserved

    async def earmark(
        self, book: LiveBook, seen: Reading, mark: Earmark, share: tuple[str, int], siblings: dict[str, int]
    ) -> bool:
        """`share` is the underlying, and the client's exposure in it in whole rupees."""
        if mark.generation != self._store.generation:
            return False
        words = seen.version, seen.holds, seen.now_ms + _TIMEOUT_MS, *share, _versions(siblings)
        if is_made := await self._store.run(_EARMARK, book.client_id, *words, row_id(mark), _encode(mark)):
            _take_in(book, (mark,))
        return is_made

    async def hold(self, generation: int, seen: Reading, hold: Hold) -> bool:
        words = seen.version, seen.holds, hold.key_digest, _encode(hold), KEY_LIFE_MS, DUPLICATE_MS
        return generation == self._store.generation and await self._store.run(_HOLD, hold.client_id, *words)

    async def release(self, hold: Hold) -> None:
        await self._store.run(_RELEASE, hold.client_id, hold.key_digest, _encode(hold))

    def settle(
        self,
        book: LiveBook,
        request: Request,
        slot: str,
        outcome: Outcome,
        work_out: Callable[[], Change | None],
    ) -> Awaitable[list[Row] | None]:
        kept = b"" if outcome.result == "not_sent" else _encode(outcome)
        return self._write(book, work_out, _SETTLE, lambda _: (request.key_digest, request.id, slot, kept))

    async def update(self, book: LiveBook, work_out: Callable[[], Change | None]) -> list[Row] | None:
        """Returns the rows as written, or None if `work_out` gave None. It may be called several times."""
        return await self._write(
            book, work_out, _UPDATE, lambda change: (+change.replace_all, change.synced_at_ms)
        )

    async def _write(
        self,
        book: LiveBook,
        work_out: Callable[[], Change | None],
        script: Script[bool],
        words_for: Callable[[Change], Sequence[Word]],
    ) -> list[Row] | None:
        async with book.turn:
            for race in range(RACES_MAX):
                if race or book.generation != self._store.generation:
                    await self.read(book)
                if (change := work_out()) is None:
                    return None
                version = book.version
                rows: list[Row] = []
                pairs: list[Word] = []
                for number, row in enumerate(change.rows, version + 1):
                    rows.append(numbered(row, book.generation, number))
                    pairs += row_id(row), _encode(rows[-1])
                if await self._store.run(script, book.client_id, version, *words_for(change), *pairs):
                    if change.replace_all and book.version == version:
                        book.clear()
                    _take_in(book, rows)
                    book.synced_at_ms = change.synced_at_ms or book.synced_at_ms
                    return rows
        raise Unavailable("redis", CONTENDED)


def numbered(row: AnyRow, generation: int, version: int) -> AnyRow:
    return replace(row, generation=generation, version=version)


def row_id(row: Row) -> str:
    if isinstance(row, Order):
        return row.order_id
    return f"earmark {row.id}" if isinstance(row, Earmark) else "account"


def _versions(books: dict[str, int]) -> str:
    return " ".join(f"{client_id} {version}" for client_id, version in books.items()) if books else ""


def _take_in(book: LiveBook, rows: Iterable[Row]) -> None:
    for row in rows:
        if row.version > book.version:
            book.put(row)
            book.version = row.version
