"""Gives a stale book or quote a moment to be read. If it stays stale, policy denies."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from brokers.model import InstrumentKey
from gateway.clock import Clock
from gateway.directory.directory import Directory
from gateway.live.books import Books, LiveBook
from gateway.market.quotes import Quotes
from gateway.pipeline.proposal import Proposal
from gateway.reconcile.reconciler import WAIT_SECONDS_MAX, Reconciler
from gateway.sir.types import PlaceArgs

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
        if not self.reconciler.is_fresh(book):
            await self.reconciler.refresh(book, wait=not proposal.is_cancel)
        key = None if proposal.is_cancel else _instrument_of(proposal, book)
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


def _instrument_of(proposal: Proposal, book: LiveBook) -> InstrumentKey | None:
    args = proposal.sir.args
    if isinstance(args, PlaceArgs):
        return args.exchange, args.symbol
    target = book.orders.get(args.order_id)
    return (target.ticket.exchange, target.ticket.symbol) if target else None
