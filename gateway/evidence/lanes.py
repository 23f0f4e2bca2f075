"""Connections for staff's queries, apart from those that orders need, and the queue for them."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from audit.query import JournalReader
from audit.store import OverLimit
from gateway.journal.access import needing_journal
from gateway.refusals import TOO_BROAD, TOO_MANY_TRIES, Refused

WAITING_MAX = 32


class Lane:
    """Each reader runs one query at a time on one core, which bounds what staff can take from orders."""

    def __init__(self, readers: Sequence[JournalReader], seconds: float, memory_mb: int) -> None:
        self._free: asyncio.Queue[JournalReader] = asyncio.Queue()
        for reader in readers:
            self._free.put_nowait(reader)
        self._seconds = seconds
        self._limits = f"{seconds:g} seconds or {memory_mb} MB"
        self._waiting = 0

    @asynccontextmanager
    async def reader(self, *, begun: bool = False) -> AsyncIterator[JournalReader]:
        """Work that has `begun`, such as half an export, waits however long the queue is."""
        reader = await (self._free.get() if begun else self._wait())
        try:
            with needing_journal():
                try:
                    yield reader
                except OverLimit:
                    message = f"The query needs over {self._limits}. Give a shorter period, or a client."
                    raise Refused(TOO_BROAD.because(message, limit=self._limits)) from None
        finally:
            self._free.put_nowait(reader)

    async def _wait(self) -> JournalReader:
        busy = TOO_MANY_TRIES.because("Too many searches are running. Try again in a few seconds.")
        if self._waiting >= WAITING_MAX:
            raise Refused(busy)
        self._waiting += 1
        try:
            async with asyncio.timeout(self._seconds):
                return await self._free.get()
        except TimeoutError:
            raise Refused(busy) from None
        finally:
            self._waiting -= 1
