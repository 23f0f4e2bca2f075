"""A client's order changes as server-sent events."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import suppress

from gateway.api.held_events import HeldNews
from gateway.api.views import OrderView
from gateway.errors import Unavailable
from gateway.live.books import LiveBook
from gateway.refusals import OVERLOADED, Refused
from gateway.wiring import Gateway

POLL_SECONDS = 0.1
# In polls: other processes' changes need a read of Redis, and idle connections need a sign of life.
READ_EVERY = 3
KEEP_ALIVE_EVERY = 100
EVENTS_AT_ONCE = 200
STREAMS_PER_CLIENT_MAX = 16

_open_streams: Counter[str] = Counter()


class OrderEvents:
    """An event's ID is its row's place in the shared book, so a stream can resume on any process."""

    def __init__(self, gateway: Gateway, book: LiveBook, token: bytes, last_event_id: str) -> None:
        if _open_streams[book.client_id] >= STREAMS_PER_CLIENT_MAX:
            message = f"This client already has {STREAMS_PER_CLIENT_MAX} event streams open."
            raise Refused(OVERLOADED.because(message, limit=STREAMS_PER_CLIENT_MAX))
        self._gateway = gateway
        self._book = book
        self._token = token
        self._held = HeldNews(gateway, book)
        generation, _, version = last_event_id.partition("-")
        self._generation, self._version = int(generation or 0), int(version or 0)

    async def stream(self) -> AsyncIterator[str]:
        gateway, polls = self._gateway, 0
        _open_streams[self._book.client_id] += 1
        try:
            while not gateway.stopping.is_set() and gateway.staff.callers.caller_for(self._token):
                if polls % KEEP_ALIVE_EVERY == 0:
                    yield ": alive\n\n"
                if polls % READ_EVERY == 0:
                    with suppress(Unavailable):
                        # These have no place in the book, and so no ID.
                        if held := await self._held.changes(await self._read()):
                            yield "".join(map(_event, held))
                while news := self._news():
                    yield news
                polls += 1
                await asyncio.sleep(POLL_SECONDS)
        finally:
            _open_streams[self._book.client_id] -= 1

    async def _read(self) -> int:
        """Returns how many of the client's requests have been held."""
        reading = await self._gateway.books.read(self._book, is_call=True)
        if not self._gateway.reconciler.is_fresh(self._book):
            await self._gateway.reconciler.refresh(self._book, wait=False)
        return reading.holds

    def _news(self) -> str:
        book = self._book
        if self._generation != book.generation or self._version > book.version:
            # The book was rebuilt, so every order is sent again.
            self._generation, self._version = book.generation, 0
        orders = book.changed_after(self._version)[:EVENTS_AT_ONCE]
        if orders:
            self._version = orders[-1].version
        return "".join(
            f"id: {book.generation}-{order.version}\n{_event(OrderView.of(order))}"
            for order in orders
            if not self._held.outranks(order)
        )


def _event(order: OrderView) -> str:
    return f"event: order\ndata: {order.model_dump_json()}\n\n"
