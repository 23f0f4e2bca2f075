"""Marks on the orders whose senders have not had their answer, shared by all processes."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from audit.instants import instant, to_us
from audit.record import Entry
from audit.store import TABLE
from gateway.clock import from_ms
from gateway.errors import Unavailable
from gateway.ids import digest_of, new_id
from gateway.journal.access import needing_journal
from gateway.journal.records import DECISION, KITE_ANSWERED
from gateway.live.store import Script

if TYPE_CHECKING:
    from gateway.wiring.core import Core

LIFE_MS = 24 * 60 * 60 * 1000
RETRY_SECONDS = 0.2

_SWAP = Script("kite_attempt", str)
_RESTORE = Script("kite_restore", bool)
_UNANSWERED = f"""SELECT client_id, arrayFirst(ref -> match(ref, '^kite(:[0-9a-f]+){{3}}$'), refs) AS key
FROM {TABLE} WHERE at >= {instant("since")} AND kind IN ('{DECISION}', '{KITE_ANSWERED}')
    AND verdict != 'deny' AND key != ''
GROUP BY client_id, key HAVING countIf(kind = '{KITE_ANSWERED}') = 0 ORDER BY min(at)"""  # noqa: S608


class Mark(NamedTuple):
    # The idempotency key that the front made for the order.
    key: str
    # When an attempt began, or else when the last one ended with its sender in doubt.
    at_ms: int
    is_being_served: bool

    def __str__(self) -> str:
        return f"{self.key} {self.at_ms} {self.is_being_served:d}"


def new_key(fingerprint: str, key_id: str, tag: str) -> str:
    """It names the terms and who asked, so that the journal alone is enough to restore a mark."""
    return f"kite:{fingerprint}:{digest_of(f'{key_id} {tag}'.encode())[:12]}:{new_id()}"


def asker_in(key: str) -> str:
    return key.split(":")[2]


def _name(client_id: str, key: str) -> str:
    return f"{client_id} {key.split(':')[1]}"


class Marks:
    def __init__(self, core: "Core") -> None:
        self._core = core
        self._restored = 0
        self._restoring = asyncio.Lock()

    async def swap(self, client_id: str, key: str, expected: Mark | None, wanted: Mark | None) -> Mark | None:
        """Returns the mark on the terms in `key` as it was. It is replaced only if that is `expected`."""
        store = self._core.redis
        while self._restored != store.generation:
            await self._restore()
        found = await store.run(_SWAP, _name(client_id, key), str(expected or ""), str(wanted or ""), LIFE_MS)
        if not found:
            return None
        found_key, at_ms, is_being_served = found.split()
        return Mark(found_key, int(at_ms), is_being_served == "1")

    async def end(self, client_id: str, mark: Mark, *, is_in_doubt: bool) -> None:
        """Never fails: Redis is told when it is back."""
        after = self._in_doubt(mark.key) if is_in_doubt else None
        try:
            await self._end(client_id, mark, after)
        except Unavailable:
            self._core.background.spawn(_when_possible(partial(self._end, client_id, mark, after)))

    def reopen(self, client_id: str, key: str) -> None:
        """Its answer turns out to be lost. A mark that a later twin has made stays."""
        self._core.background.spawn(
            _when_possible(partial(self.swap, client_id, key, None, self._in_doubt(key)))
        )

    def record_answer(self, client_id: str, key: str) -> None:
        self._core.journal.append(Entry(KITE_ANSWERED, self._core.clock.now(), {}, client_id, refs=[key]))

    def _in_doubt(self, key: str) -> Mark:
        return Mark(key, self._core.clock.now_ms(), False)

    async def _end(self, client_id: str, mark: Mark, after: Mark | None) -> None:
        found = await self.swap(client_id, mark.key, mark, after)
        # Redis was rebuilt meanwhile, and the mark restored before the answer was on record.
        if found and found.key == mark.key and not found.is_being_served:
            await self.swap(client_id, mark.key, found, after)

    async def _restore(self) -> None:
        """Redis was rebuilt. Every order of the day with no record of its answer is in doubt again."""
        core = self._core
        async with self._restoring:
            generation = core.redis.generation
            if self._restored == generation:
                return
            since = {"since": to_us(from_ms(core.directory.today().starts_ms))}
            with needing_journal():
                await core.journal.flush()
                lines = await core.archive.select(("client_id", "key"), _UNANSWERED, since)
            now_ms, words = core.clock.now_ms(), []
            for row in map(msgspec.json.decode, lines):
                words += [_name(row["client_id"], row["key"]), str(Mark(row["key"], now_ms, False))]
            if generation == core.redis.generation:
                await core.redis.run(_RESTORE, LIFE_MS, *words)
                self._restored = generation


async def _when_possible(step: Callable[[], Awaitable[object]]) -> None:
    while True:
        try:
            await step()
        except Unavailable:
            await asyncio.sleep(RETRY_SECONDS)
        else:
            return
