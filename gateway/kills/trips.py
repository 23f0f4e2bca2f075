"""Engages a kill when the day's loss or a runaway program calls for one."""

import asyncio
from dataclasses import dataclass, field

from brokers.money import format_money
from gateway.book.worth import Marks
from gateway.clock import Clock
from gateway.directory.directory import Directory
from gateway.ids import new_id
from gateway.journal.records import Origin
from gateway.kills.strikes import Strikes
from gateway.kills.switchboard import Switchboard
from gateway.live.books import LiveBook
from gateway.pipeline.proposal import THE_GATEWAY
from gateway.reconcile.reconciler import Reconciler
from killswitch.switch import Kill, Scope
from killswitch.triggers import RunawayThreshold, Trip, loss_trip, runaway_trip

STEP_SECONDS = 0.5
FIGURES_WAIT_MS = 5_000
BOOKS_AT_ONCE = 500


@dataclass(frozen=True)
class Trips:
    switchboard: Switchboard
    reconciler: Reconciler
    directory: Directory
    marks: Marks
    strikes: Strikes
    threshold: RunawayThreshold
    clock: Clock
    incomplete_since_ms: dict[str, int] = field(default_factory=dict)
    found_safe: dict[str, object] = field(default_factory=dict)

    async def step(self) -> None:
        books = self.reconciler.owned_books()
        for start in range(0, len(books), BOOKS_AT_ONCE):
            await self._judge_losses(books[start : start + BOOKS_AT_ONCE])
            await asyncio.sleep(0)
        for key_id, window in (await self.strikes.share()).items():
            if trip := runaway_trip(window, self.threshold):
                await self._engage(("api_key", key_id), trip)
                await self.strikes.forget(key_id)

    async def _judge_losses(self, books: list[LiveBook]) -> None:
        for book in books:
            limit = self.directory.limits_of(book.client_id).daily_loss
            figures = book.edition, self.marks.epoch, limit
            if (
                figures == self.found_safe.get(book.client_id)
                and book.client_id not in self.incomplete_since_ms
            ):
                continue
            if (
                limit is None
                or book.account.day != self.directory.instruments.today
                or self._awaits_figures(book)
            ):
                continue
            if trip := loss_trip(*book.profit(self.marks), limit, format_money):
                await self._engage(("client", book.client_id), trip)
            else:
                self.found_safe[book.client_id] = figures

    def _awaits_figures(self, book: LiveBook) -> bool:
        """Just after a start, a hedged book can show its losses before its gains. The wait has an end."""
        priced = all(self.marks.last(key[:2]) for key, line in book.lines.items() if line.position)
        if priced and book.synced_at_ms:
            self.incomplete_since_ms.pop(book.client_id, None)
            return False
        now_ms = self.clock.now_ms()
        return now_ms - self.incomplete_since_ms.setdefault(book.client_id, now_ms) < FIGURES_WAIT_MS

    async def _engage(self, scope: Scope, trip: Trip) -> None:
        if any(kill.figures for kill in self.switchboard.board.covering([scope])):
            return
        kill = Kill(
            new_id(),
            *scope,
            trip.mode,
            trip.reason,
            THE_GATEWAY.key_id,
            self.clock.now_ms(),
            figures=trip.figures,
        )
        await self.switchboard.engage(kill, Origin(THE_GATEWAY, "", new_id()))
