"""Group commit: whatever waits at one moment shares one fsynced insert."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from audit.record import Chain, Entry, Mark, mark_of
from audit.spool import Spool
from audit.store import Connection, JournalDown
from audit.waiting import wait_for_event

__all__ = ["JournalWriter", "Mark"]

WAIT_SECONDS_MAX = 2.0
UNHURRIED_SECONDS = 0.1
BUSY_SECONDS = 0.2
# An insert costs much the same whatever it holds. The more that queue up during one, the busier the processor,
# and the longer the next gathers to leave it to the orders. The first few wait for nothing.
CROWD = 4
GATHER_SECONDS_EACH = 0.002
GATHER_SECONDS = 0.04
RETRY_SECONDS = 0.25
BATCH_ROWS_MAX = 2_000
BACKLOG_BYTES_MAX = 64 * 1024 * 1024


class _Waiter(NamedTuple):
    seq: int
    deadline: float
    stored: asyncio.Future[bool]


class JournalWriter:
    """Rows are sealed in order and inserted in order, and a failed insert is repeated with the same rows.

    So the stored chain can hold a row twice, or end early after a crash, but never has a hole.
    """

    def __init__(
        self, connection: Connection, writer: str, spool: Spool, now: Callable[[], datetime]
    ) -> None:
        self.problem: str | None = None
        self.stored: Mark | None = None
        self.trail = spool.trail
        # Each is told the rows and the seconds of every insert that succeeds.
        self.onlookers: list[Callable[[int, float], None]] = []
        self._connection = connection
        self._chain = Chain(writer)
        self._spool = spool
        self._now = now
        self._backlog = deque(spool.leftovers())
        self._backlog_bytes = sum(map(len, self._backlog))
        self._spooling = bool(self._backlog)
        # The spool is kept until this record, the last that it holds, is stored.
        self._spooled_seq: int | None = 0 if self._backlog else None
        self._waiters: deque[_Waiter] = deque()
        self._hurry = asyncio.Event()
        self._at_once = asyncio.Event()
        self._held: str | None = None
        self._dropped = 0
        self._dropped_counted = 0
        self._inserted_at = -BUSY_SECONDS

    @property
    def writer(self) -> str:
        return self._chain.writer

    @property
    def sealed(self) -> int:
        """The number of its newest record, stored or not."""
        return self._chain.seq

    @property
    def backlog_rows(self) -> int:
        return len(self._backlog)

    @property
    def backlog_bytes(self) -> int:
        return self._backlog_bytes

    @property
    def spool_bytes(self) -> int:
        return self._spool.size()

    @property
    def is_busy(self) -> bool:
        """Others are waiting for an insert, and the last one has only just succeeded."""
        is_recent = asyncio.get_running_loop().time() - self._inserted_at < BUSY_SECONDS
        return bool(self._waiters) and is_recent and not self.problem

    def append(self, entry: Entry) -> None:
        """Record with the next insert. Never dropped: the caller's own work bounds how many there are."""
        row = self._chain.seal(entry)
        self._backlog.append(row)
        self._backlog_bytes += len(row)
        if self._spooling:
            self._add_to_spool([row])

    async def write(self, entry: Entry) -> None:
        """Return once the entry is durable. If it raises after the insert began, the entry may still land."""
        if self.problem:
            raise JournalDown(self.problem)
        self.append(entry)
        await self.flush()

    async def write_or_spool(self, entry: Entry, pause_seconds: float = 0) -> None:
        """For denials, which callers can cause without limit, and which must be answered regardless.

        During a pause the entry rides with others' inserts, and hurries none.
        """
        if self._backlog_bytes < BACKLOG_BYTES_MAX:
            self.append(entry)
            if pause_seconds:
                seq = self.sealed
                await asyncio.sleep(pause_seconds)
                if self.stored and self.stored.seq >= seq:
                    return
            with suppress(JournalDown):
                await self.flush()
            return
        self._dropped += 1
        # Counting at each doubling lets the figure survive a crash without the counts filling the spool.
        if self._dropped.bit_count() == 1:
            self._count_dropped()

    async def flush(self, *, at_once: bool = False) -> None:
        if self.problem:
            raise JournalDown(self.problem)
        if not self._backlog:
            return
        loop = asyncio.get_running_loop()
        stored: asyncio.Future[bool] = loop.create_future()
        self._waiters.append(_Waiter(self._chain.seq, loop.time() + WAIT_SECONDS_MAX, stored))
        self._hurry.set()
        if at_once:
            self._at_once.set()
        if not await stored:
            raise JournalDown(self.problem or "the insert failed")

    def hold(self, reason: str | None) -> None:
        """Keep rows out of a table that may be the wrong one, or with `None` let them in again."""
        self._held = reason
        if reason:
            self._fail(reason)
        self._hurry.set()

    async def run(self) -> None:
        while True:
            if len(self._backlog) < BATCH_ROWS_MAX:
                if not self._waiters:
                    await wait_for_event(self._hurry, UNHURRIED_SECONDS)
                elif (excess := len(self._waiters) - CROWD) > 0:
                    await wait_for_event(self._at_once, min(excess * GATHER_SECONDS_EACH, GATHER_SECONDS))
            self._hurry.clear()
            self._at_once.clear()
            if self._held or (self._backlog and not await self._insert_batch()):
                await asyncio.sleep(RETRY_SECONDS)
            elif len(self._backlog) < BATCH_ROWS_MAX and not self._held:
                self._recover()

    async def _insert_batch(self) -> bool:
        rows = list(islice(self._backlog, BATCH_ROWS_MAX))
        last_seq = self._chain.seq - (len(self._backlog) - len(rows))
        mark = self._offer(rows)
        loop = asyncio.get_running_loop()
        deadline = self._waiters[0].deadline if self._waiters else loop.time() + WAIT_SECONDS_MAX
        timer = loop.call_at(deadline, self._fail, f"no acknowledgement within {WAIT_SECONDS_MAX:g} seconds")
        began = time.perf_counter()
        try:
            await self._connection.insert(b"".join(rows))
        except JournalDown as error:
            self._fail(str(error))
            return False
        finally:
            timer.cancel()
        self._inserted_at = loop.time()
        for onlooker in self.onlookers:
            onlooker(len(rows), time.perf_counter() - began)
        for _ in rows:
            self._backlog_bytes -= len(self._backlog.popleft())
        if mark:
            self.stored = mark
            self.trail.note(mark, mark)
        if self._spooled_seq is not None and self._spooled_seq <= last_seq:
            self._spooled_seq = None
            self._spool.clear()
        while self._waiters and self._waiters[0].seq <= last_seq:
            _answer(self._waiters.popleft(), stored=True)
        return True

    def _fail(self, problem: str) -> None:
        self.problem = self._held or problem
        if not self._spooling:
            self._spooling = True
            self._add_to_spool(list(self._backlog))
        while self._waiters:
            _answer(self._waiters.popleft(), stored=False)

    def _add_to_spool(self, rows: list[bytes]) -> None:
        if rows:
            self._spooled_seq = self._chain.seq
            self._offer(rows)
            self._spool.add(rows)

    def _offer(self, rows: list[bytes]) -> Mark | None:
        """Notes the last of the rows before they leave the process, unless it is an earlier run's."""
        mark = mark_of(rows[-1])
        if mark.writer != self.writer:
            return None
        self.trail.note(self.stored, mark)
        return mark

    def _recover(self) -> None:
        self.problem = None
        self._spooling = False
        self._count_dropped()
        self._dropped = self._dropped_counted = 0

    def _count_dropped(self) -> None:
        """Each count is of those dropped since the last, so that a reader can add them up."""
        if uncounted := self._dropped - self._dropped_counted:
            self._dropped_counted = self._dropped
            self.append(Entry("spool_overflow", self._now(), {"denials_dropped": uncounted}))


def _answer(waiter: _Waiter, *, stored: bool) -> None:
    if not waiter.stored.done():
        waiter.stored.set_result(stored)
