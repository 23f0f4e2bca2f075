"""Gives a stale book or quote a moment to be read. If it stays stale, policy denies."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from brokers.model import InstrumentKey
from gateway.clock import Clock
from gateway.directory.directory import Directory
from gateway.live.books import Books
from gateway.market.quotes import Quotes
from gateway.pipeline.planner import instrument_of
from gateway.pipeline.proposal import Proposal
from gateway.reconcile.reconciler import WAIT_SECONDS_MAX, Reconciler

POLL_SECONDS = 0.02


@dataclass(frozen=True)
class Freshener:
    books: Books
    reconciler: Reconciler
    quotes: Quotes
    directory: Directory
    clock: Clock
    quote_age_ms: int

    async def freshen(self, proposal: Proposal) -> None:
        book = self.books.of(proposal.client_id)
        started_ms = self.clock.now_ms()
        siblings = () if proposal.is_cancel else self.directory.siblings.get(book.client_id, ())
        if stale := [
            each for each in (book, *map(self.books.of, siblings)) if not self.reconciler.is_fresh(each)
        ]:
            await asyncio.gather(
                *(self.reconciler.refresh(each, wait=not proposal.is_cancel) for each in stale)
            )
        key = None if proposal.is_cancel else instrument_of(proposal, book)
        if key is None or key not in self.directory.instruments:
            return
        self.quotes.wanted.add(key)
        if self._is_stale(key):
            self.quotes.urgent.set()
            with suppress(TimeoutError):
                async with asyncio.timeout(WAIT_SECONDS_MAX - (self.clock.now_ms() - started_ms) / 1000):
                    while self._is_stale(key):
                        await asyncio.sleep(POLL_SECONDS)

    def _is_stale(self, key: InstrumentKey) -> bool:
        tick = self.quotes.ticks.get(key)
        return tick is None or self.clock.now_ms() - tick.received_ms > self.quote_age_ms * 0.9
