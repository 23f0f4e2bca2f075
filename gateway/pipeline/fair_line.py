"""A line in which clients take turns, however many requests each has in it."""

import asyncio
from collections import deque


class FairLine:
    """A client has one request in a seat at a time, and goes to the back when that leaves."""

    def __init__(self) -> None:
        # Of each client that is seated or waiting.
        self._waiting: dict[str, deque[asyncio.Future[None]]] = {}
        # Those that wait and have no seat.
        self.round: deque[str] = deque()
        self.length = 0

    def __contains__(self, client_id: str) -> bool:
        return client_id in self._waiting

    def ahead_of(self, client_id: str) -> int:
        """How many would be seated before one more request of this client, if all in the line went on asking."""
        return (len(self._waiting.get(client_id, ())) + 1) * len(self._waiting)

    def sit(self, client_id: str) -> None:
        """For a client that is not in the line, when a seat is free."""
        self._waiting[client_id] = deque()

    def join(self, client_id: str) -> asyncio.Future[None]:
        if client_id not in self._waiting:
            self._waiting[client_id] = deque()
            self.round.append(client_id)
        self.length += 1
        self._waiting[client_id].append(call := asyncio.get_running_loop().create_future())
        return call

    def call_next(self) -> bool:
        """Whether a request was given the seat."""
        while self.round:
            client_id = self.round.popleft()
            called = self._waiting[client_id].popleft()
            self.length -= 1
            if not called.cancelled():
                called.set_result(None)
                return True
            self.rise(client_id)
        return False

    def rise(self, client_id: str) -> None:
        if self._waiting[client_id]:
            self.round.append(client_id)
        else:
            del self._waiting[client_id]
