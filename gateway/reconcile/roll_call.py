"""Reads each logged-in account once a day, so that firm-wide totals hold idle clients' overnight positions."""

import asyncio
from dataclasses import dataclass, field

from gateway.clock import Clock
from gateway.directory.directory import Directory
from gateway.live.books import Books
from gateway.live.store import Store
from gateway.reconcile.reconciler import Reconciler

STEP_SECONDS = 1.0
GAP_SECONDS = 0.05
# A trading day starts at 06:15. By 08:45 the broker has opened its own books for the day.
AFTER_DAY_STARTS_MS = 150 * 60 * 1000


@dataclass(frozen=True)
class RollCall:
    directory: Directory
    store: Store
    books: Books
    reconciler: Reconciler
    clock: Clock
    _called: dict[str, tuple[int, str, str]] = field(default_factory=dict)

    async def step(self) -> None:
        now_ms = self.clock.now_ms()
        market_ms = self.directory.market_ms(now_ms)
        day = self.directory.calendar.trading_day(market_ms)
        if not day.starts_ms + AFTER_DAY_STARTS_MS <= market_ms < day.ends_ms:
            return
        # A set has another order in each process, so they share the work.
        for client_id in set(self.directory.sessions):
            session = self.directory.session_of(client_id, now_ms)
            occasion = self.store.generation, day.date, session.id if session else ""
            if session is None or self._called.get(client_id) == occasion:
                continue
            book = await self.books.current(client_id)
            if book.account.day != day.date:
                # This counts as a call, so the account is watched, and a failed read is repeated, for a while.
                await self.reconciler.refresh(book, wait=False)
                await asyncio.sleep(GAP_SECONDS)
            self._called[client_id] = occasion
