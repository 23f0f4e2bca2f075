"""Costly figures, worked out once for all who are looking, and not at all while nobody is."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass
from typing import Generic, TypeVar

from gateway.background import Background
from gateway.clock import Clock
from gateway.errors import Unavailable

# A source that is slow or frozen holds a page up for this long, and only once.
PATIENCE_SECONDS = 0.1
# How long past its time a figure still counts as current, while the next is being read.
GRACE_MS = 10_000
# What took longer to work out is kept longer, which bounds its share of the processor.
LIFE_PER_COST = 30

Value = TypeVar("Value")


@dataclass(frozen=True)
class Reading(Generic[Value]):
    last: Value | None
    # When the read that gave it began.
    at_ms: int
    is_current: bool
    # Why the latest read failed, if it did.
    failure: str | None = None

    @property
    def current(self) -> Value | None:
        return self.last if self.is_current else None


class Shared(Generic[Value]):
    def __init__(
        self,
        read: Callable[[], Awaitable[Value]],
        life_ms: Callable[[Value], int],
        background: Background,
        clock: Clock,
    ) -> None:
        self._read = read
        self._life_ms = life_ms
        self._background = background
        self._clock = clock
        self._value: Value | None = None
        self._at_ms = self._due_ms = 0
        self._failure: str | None = None
        self._reading: asyncio.Task[None] | None = None

    async def get(self) -> Reading[Value]:
        if self._clock.now_ms() >= self._due_ms and (self._reading is None or self._reading.done()):
            self._reading = self._background.spawn(self._refresh())
            await asyncio.wait([self._reading], timeout=PATIENCE_SECONDS)
        is_current = not self._failure and self._clock.now_ms() < self._due_ms + GRACE_MS
        return Reading(self._value, self._at_ms, is_current, self._failure)

    async def _refresh(self) -> None:
        started_ms = self._clock.now_ms()
        try:
            value = await self._read()
        except Unavailable as failure:
            self._failure = f"Pehra cannot read {failure.part}: {failure.detail}."
        except Exception:
            self._failure = "Pehra met a fault of its own, which is in its log."
            raise
        else:
            self._value, self._at_ms, self._failure = value, started_ms, None
            self._due_ms = self._clock.now_ms() + self._life_ms(value)


class Recent(Generic[Value]):
    """The same result, or the same failure, for all who ask the same thing within a moment of each other."""

    def __init__(self, life_seconds: float, life_seconds_max: float = 0) -> None:
        self._life_seconds = life_seconds
        self._life_seconds_max = life_seconds_max
        self._kept: dict[Hashable, asyncio.Task[Value]] = {}

    async def get(self, make: Callable[[], Awaitable[Value]], key: Hashable = None) -> Value:
        if key not in self._kept:
            self._kept[key] = asyncio.create_task(self._keep(make, key))
        return await asyncio.shield(self._kept[key])

    async def _keep(self, make: Callable[[], Awaitable[Value]], key: Hashable) -> Value:
        started, life_seconds = time.thread_time(), 0.0
        try:
            value = await make()
            earned = min(LIFE_PER_COST * (time.thread_time() - started), self._life_seconds_max)
            life_seconds = max(self._life_seconds, earned)
            return value
        finally:
            asyncio.get_running_loop().call_later(life_seconds, self._kept.pop, key)
