"""Keeps each client's share of the firm's exposure true to its book and to the latest prices.

A reserve raises the share at once. This brings it down again, and follows the market.
"""

import asyncio
from dataclasses import dataclass, field

from gateway.book.worth import Marks
from gateway.directory.directory import Directory
from gateway.live.books import LiveBook
from gateway.live.shares import shares_of
from gateway.live.store import Script, Store
from gateway.reconcile.reconciler import Reconciler
from gateway.risk.portfolio import PortfolioRisk

STEP_SECONDS = 0.5
ACCOUNTS_AT_ONCE = 10

_SHARES = Script("shares", bool)
_NEVER: tuple[object, dict[str, int]] = None, {}


@dataclass(frozen=True)
class FirmShares:
    store: Store
    reconciler: Reconciler
    directory: Directory
    marks: Marks
    risk: PortfolioRisk
    _published: dict[str, tuple[object, dict[str, int]]] = field(default_factory=dict)

    async def step(self) -> None:
        epoch, published = self.marks.epoch, self._published
        books = [
            book
            for book in self.reconciler.owned_books()
            if published.get(book.client_id, _NEVER)[0] != (book.edition, epoch)
        ]
        for start in range(0, len(books), ACCOUNTS_AT_ONCE):
            await asyncio.gather(*map(self._publish, books[start : start + ACCOUNTS_AT_ONCE]))

    async def _publish(self, book: LiveBook) -> None:
        seen = book.edition, self.marks.epoch
        last_seen, last_shares = self._published.get(book.client_id, _NEVER)
        shares = shares_of(book, self.marks)
        # Revaluing here spares the client's next order the work.
        self.risk.keep_up(book.client_id, book.valued(self.marks), self.directory.returns)
        is_same = isinstance(last_seen, tuple) and last_seen[0] == book.edition and shares == last_shares
        pairs = (word for pair in shares.items() for word in pair)
        if is_same or await self.store.run(_SHARES, book.client_id, book.version, *pairs):
            self._published[book.client_id] = seen, shares
