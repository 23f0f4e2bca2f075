"""Keeps the process on a generation of Redis's state that can be trusted, rebuilding one when there is none."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

import structlog
from msgspec import Struct

from gateway.clock import Clock
from gateway.errors import Unavailable
from gateway.ids import new_id
from gateway.live.store import Script, Store

CLOCK_SKEW_MS_MAX = 500
LEASE_MS = 4_000

log = structlog.get_logger()


class _Survey(Struct):
    now_ms: int
    generation: int
    evicts: bool
    primary: bool


_SURVEY = Script("survey", _Survey)
_LEASE = Script("lease", bool)


class GenerationKeeper:
    def __init__(self, store: Store, clock: Clock, rebuild: Callable[[], Awaitable[int]]) -> None:
        """`rebuild` loads a new generation, and returns its number."""
        self._store = store
        self._clock = clock
        self._rebuild = rebuild

    async def check(self) -> None:
        asked_ms = self._clock.now_ms()
        survey = await self._store.run(_SURVEY, untrusted=0)
        if fault := _unfit(survey, asked_ms, self._clock.now_ms()):
            self._store.distrust(fault)
        elif survey.generation:
            self._store.trust(survey.generation)
        else:
            self._store.distrust()
            await self._rebuild_under_lease()

    async def _rebuild_under_lease(self) -> None:
        holder = new_id()
        if not await self._lease(holder, "take"):
            return
        started_ms = self._clock.now_ms()
        renewing = asyncio.create_task(self._keep_lease(holder))
        try:
            generation = await self._rebuild()
        except Unavailable as failure:
            self._store.distrust(f"its state cannot be rebuilt ({failure})")
            await self._lease(holder, "drop")
            raise
        finally:
            renewing.cancel()
        if await self._lease(holder, "publish", generation):
            self._store.trust(generation)
            log.info("state_rebuilt", generation=generation, took_ms=self._clock.now_ms() - started_ms)
            await self._remove_older_than(generation)

    async def _keep_lease(self, holder: str) -> None:
        while True:
            await asyncio.sleep(0.5)
            with suppress(Unavailable):
                await self._lease(holder, "renew")

    async def _lease(self, holder: str, action: str, generation: int = 0) -> bool:
        return await self._store.run(_LEASE, holder, action, LEASE_MS, untrusted=generation)

    async def _remove_older_than(self, generation: int) -> None:
        root, cursor = self._store.root, b"0"
        while True:
            reply = await self._store.link.call(("SCAN", cursor, "MATCH", f"{root}[0-9]*", "COUNT", 2_000))
            if not isinstance(reply, list):
                return
            cursor, keys = reply
            if old := [key for key in keys if int(key[len(root) :].partition(b":")[0]) < generation]:
                await self._store.link.call(("UNLINK", *old))
            if cursor == b"0":
                return


def _unfit(survey: _Survey, asked_ms: int, answered_ms: int) -> str | None:
    if survey.evicts:
        return "it may evict keys, so set its maxmemory-policy to noeviction"
    if not survey.primary:
        return "it is a replica, and Pehra needs the primary"
    if not asked_ms - CLOCK_SKEW_MS_MAX <= survey.now_ms <= answered_ms + CLOCK_SKEW_MS_MAX:
        return f"its clock is more than {CLOCK_SKEW_MS_MAX} ms from this machine's"
    return None
