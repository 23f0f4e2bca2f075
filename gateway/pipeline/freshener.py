"""Gives a stale book or quote a moment to be read. If it stays stale, policy denies."""

import asyncio
from dataclasses import dataclass
from itertools import filterfalse

from gateway.clock import Clock
from gateway.directory.directory import Directory
from gateway.errors import Unavailable
from gateway.live.books import Books, LiveBook
from gateway.market.quotes import Quotes
from gateway.market.waiting import until_quoted
from gateway.pipeline.planner import instrument_of
from gateway.pipeline.proposal import Proposal
from gateway.reconcile.reconciler import Reconciler
from gateway.sir.gtt import PlaceGtt

# Enough to miss one poll, wait out the broker's gap, and have the next answered.
QUOTE_SECONDS_MAX = 2.5
# If so many others were read during a wait, as at the open, the broker is well and the read is only in a queue.
CROWD = 20
WAITS_IN_A_CROWD = 4


@dataclass
class Freshener:
    books: Books
    reconciler: Reconciler
    quotes: Quotes
    directory: Directory
    clock: Clock
    quote_age_ms: int
    _refreshed: int = 0

    async def freshen(self, proposal: Proposal) -> None:
        book = self.books.of(proposal.client_id)
        started_ms = self.clock.now_ms()
        siblings = () if proposal.is_cancel else self.directory.siblings.get(book.client_id, ())
        if stale := list(filterfalse(self.reconciler.is_fresh, (book, *map(self.books.of, siblings)))):
            await self._refresh(stale, wait=not proposal.is_cancel)
        key = None if proposal.is_cancel else instrument_of(proposal, book)
        if key is None or key not in self.directory.instruments:
            return
        if isinstance(proposal.sir, PlaceGtt) and self.directory.limits_of(book.client_id).gtt_orders:
            # If its reply is lost, it can be told only from GTTs that were known before it.
            await self.reconciler.list_gtts(book)
            if not book.account.gtts_listed:
                raise Unavailable("broker", "the account's GTTs have not been read today")
            started_ms = self.clock.now_ms()
        seconds_left = QUOTE_SECONDS_MAX - (self.clock.now_ms() - started_ms) / 1000
        await until_quoted(self.quotes, (key,), self.clock, self.quote_age_ms, seconds_left)

    async def _refresh(self, stale: list[LiveBook], *, wait: bool) -> None:
        for _ in range(WAITS_IN_A_CROWD if wait else 1):
            before = self._refreshed
            await asyncio.gather(*(self.reconciler.refresh(each, wait=wait) for each in stale))
            if all(map(self.reconciler.is_fresh, stale)):
                self._refreshed += 1
                return
            if self._refreshed - before < CROWD:
                return
