"""Hands Redis's replies to their callers, in order, at a pace that lets a kill get ahead of a crowd.

Each reply starts the next step of an order. Handing out a hundred at once would fill one turn of the event loop
with them, and everything else would wait that long at each of its own steps.
"""

import asyncio
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

# More would pass a few more orders a second, and take a kill past its 50 ms under load.
REPLIES_PER_TURN = 8
# A kill that is waiting for a failed store must not hold up the orders outside its scope.
HOLD_SECONDS_MAX = 0.05


class Replies:
    def __init__(self) -> None:
        self._waiting: deque[tuple[asyncio.Future[object], object]] = deque()
        self._urgent: set[asyncio.Future[object]] = set()
        self._holds: set[object] = set()
        self._changed = asyncio.Event()

    @property
    def are_waiting(self) -> bool:
        return bool(self._waiting)

    def expect_urgently(self, reply: asyncio.Future[object]) -> None:
        self._urgent.add(reply)
        reply.add_done_callback(self._urgent.discard)
        self._changed.set()

    def add(self, reply: asyncio.Future[object], value: object) -> None:
        if reply in self._urgent:
            self._urgent.discard(reply)
            _give(reply, value)
        else:
            self._waiting.append((reply, value))

    async def hand_out(self) -> None:
        """Returns early if an urgent command is waiting to be sent."""
        while self._waiting and all(reply.done() for reply in self._urgent):
            if self._holds:
                self._changed.clear()
                await self._changed.wait()
                continue
            for _ in range(min(REPLIES_PER_TURN, len(self._waiting))):
                _give(*self._waiting.popleft())
            if self._waiting:
                await asyncio.sleep(0)

    @contextmanager
    def held_back(self) -> Iterator[None]:
        """Only urgent replies are handed out meanwhile, which leaves the processor to the caller."""
        self._holds.add(hold := object())
        timer = asyncio.get_running_loop().call_later(HOLD_SECONDS_MAX, self._release, hold)
        try:
            yield
        finally:
            timer.cancel()
            self._release(hold)

    def _release(self, hold: object) -> None:
        self._holds.discard(hold)
        self._changed.set()


def _give(reply: asyncio.Future[object], value: object) -> None:
    if not reply.done():
        reply.set_result(value)
