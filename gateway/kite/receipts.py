"""Notices a reply that was written, and that the caller's host never acknowledged."""

import asyncio
import fcntl
import termios
from collections.abc import Callable
from typing import Protocol

_NOTHING = bytes(4)


class Line(Protocol):
    """The server's side of one connection."""

    @property
    def cycle(self) -> object:
        """Stands for its latest request."""

    @property
    def transport(self) -> asyncio.Transport: ...


class Receipts:
    def __init__(self) -> None:
        self._looks: dict[Line, asyncio.TimerHandle] = {}

    def expect(self, line: Line, seconds: float, if_lost: Callable[[], object]) -> None:
        """For the reply that has just been written. A further request on its connection shows that it arrived."""
        if earlier := self._looks.get(line):
            earlier.cancel()
        self._looks[line] = asyncio.get_running_loop().call_later(
            seconds, self._look, line, line.cycle, if_lost
        )

    def _look(self, line: Line, cycle: object, if_lost: Callable[[], object]) -> None:
        del self._looks[line]
        if line.cycle is cycle and _is_unacknowledged(line.transport):
            if_lost()


def _is_unacknowledged(transport: asyncio.Transport) -> bool:
    """Linux keeps what was sent in the socket's queue until it is acknowledged. Other systems do not say."""
    if transport.is_closing():
        return False
    try:
        return fcntl.ioctl(transport.get_extra_info("socket"), termios.TIOCOUTQ, _NOTHING) != _NOTHING
    except OSError:
        return False
