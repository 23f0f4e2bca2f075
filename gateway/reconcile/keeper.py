"""Changes a book outside the order's path, and journals each row that changed."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from audit.writer import JournalWriter
from brokers.model import Trade
from gateway.book.rows import Order, Row
from gateway.clock import Clock
from gateway.journal.records import gtt_entry, update_entry
from gateway.live.books import Books, Change, LiveBook, row_id


@dataclass(frozen=True)
class Bookkeeper:
    books: Books
    journal: JournalWriter
    clock: Clock

    async def change(
        self,
        book: LiveBook,
        cause: str,
        work_out: Callable[[], Change | None],
        trades: Mapping[str, list[Trade]] | None = None,
    ) -> list[Row]:
        """If the caller is cancelled, a write that has left for Redis is still journalled, and no other leaves."""
        is_wanted = True

        def only_if_needed() -> Change | None:
            change = work_out() if is_wanted else None
            return change if change and (change.rows or change.synced_at_ms) else None

        async def write() -> list[Row]:
            rows = await self.books.update(book, only_if_needed) or []
            for row in rows:
                self.journal.append(
                    update_entry(row, self.clock.now(), cause, (trades or {}).get(row_id(row)))
                )
                if isinstance(row, Order) and row.is_gtt and cause != "new_day":
                    self.journal.append(gtt_entry(row, self.clock.now(), cause))
            return rows

        try:
            return await asyncio.shield(write())
        finally:
            is_wanted = False
