"""Compares what a process sees with what has been noted, and goes to the database only for a difference."""

import asyncio
from collections.abc import Awaitable, Callable, Container, Iterable, Sequence
from functools import partial

from sqlalchemy import Connection

from gateway.alerts import conditions
from gateway.alerts.notices import Notice
from gateway.alerts.turns import Turns
from gateway.errors import Unavailable

# How often a state is confirmed, within the time that it takes to re-arm.
CONFIRMATIONS = 4
# A kill waits no longer than this for a slow database.
EVENT_PATIENCE_SECONDS = 5


class EventWatch:
    def __init__(
        self,
        topic: str,
        look: Callable[[Container[str]], Iterable[Notice]],
        database: Turns,
        tell_directly: Callable[[str, Sequence[Notice]], bool],
        noted: asyncio.Event,
        now_ms: Callable[[], int],
    ) -> None:
        """`look` is given the keys that it can leave out."""
        self._topic = topic
        self._look = look
        self._database = database
        self._tell_directly = tell_directly
        self._noted = noted
        self._now_ms = now_ms
        self._known: set[str] = set()

    async def recall(self) -> None:
        """Before the first step, so that an outage never makes old events look new."""
        self._known = await self._database.run(partial(conditions.keys_of, topic=self._topic))

    async def step(self) -> None:
        if not (new := list(self._look(self._known))):
            return
        try:
            async with asyncio.timeout(EVENT_PATIENCE_SECONDS):
                await self._database.run(lambda db: conditions.note(db, self._topic, new, self._now_ms()))
            self._noted.set()
        except (Unavailable, TimeoutError):
            if not self._tell_directly(self._topic, new):
                return
        self._known.update(each.key for each in new)


class StateWatch:
    """A state is re-armed once no process has seen it for a while, so one that flickers is told once."""

    def __init__(
        self,
        topic: str,
        look: Callable[[], Awaitable[Iterable[Notice]]],
        database: Turns,
        rearm_ms: int,
        noted: asyncio.Event,
        now_ms: Callable[[], int],
    ) -> None:
        self._topic = topic
        self._look = look
        self._database = database
        self._rearm_ms = rearm_ms
        self._noted = noted
        self._now_ms = now_ms
        # What has been seen since the last confirmation. All of it has a row.
        self._known: set[str] = set()
        self._confirmed_ms = 0
        self._watching_since_ms: int | None = None

    async def step(self) -> None:
        # Time in which this process could not look is no evidence that a state has cleared.
        since_ms, self._watching_since_ms = self._watching_since_ms or self._now_ms(), None
        seen, now_ms = {each.key: each for each in await self._look()}, self._now_ms()
        if now_ms - self._confirmed_ms >= self._rearm_ms // CONFIRMATIONS:
            self._known = await self._database.run(partial(self._confirm, set(seen), since_ms, now_ms))
            self._confirmed_ms = now_ms
        if new := [notice for key, notice in seen.items() if key not in self._known]:
            await self._database.run(lambda db: conditions.note(db, self._topic, new, now_ms))
            self._known.update(seen)
            self._noted.set()
        self._watching_since_ms = since_ms

    def _confirm(self, keys: set[str], since_ms: int, now_ms: int, connection: Connection) -> set[str]:
        confirmed = conditions.confirm(connection, self._topic, keys, now_ms) if keys else set()
        if since_ms <= now_ms - self._rearm_ms:
            conditions.rearm(connection, self._topic, now_ms - self._rearm_ms)
        return confirmed
