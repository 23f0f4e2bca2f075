"""Callers so light that they can overload a gateway from the same cores: ready-made bytes on bare sockets."""

import asyncio
import itertools
import time
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, cast
from urllib.parse import urlsplit

import httptools
import msgspec

from benchmarks.bench import Figures
from benchmarks.load import percentile_ms

TICK_SECONDS = 0.004
_KEY = b"<key>"


class Reply(NamedTuple):
    # 0 if the connection failed.
    status: int
    body: bytes


def request(authorization: str, method: str, path: str, body: object = None) -> bytes:
    """Its idempotency key is filled in afresh each time that it is sent."""
    content = b"" if body is None else msgspec.json.encode(body)
    head = f"{method} {path} HTTP/1.1\r\nHost: pehra\r\nAuthorization: {authorization}\r\n".encode()
    return b"%sIdempotency-Key: %s\r\nContent-Length: %d\r\n\r\n%s" % (head, _KEY, len(content), content)


@dataclass
class Timings:
    by_status: dict[int, list[float]] = field(default_factory=dict)
    codes: Counter[str] = field(default_factory=Counter)
    started: float = field(default_factory=time.perf_counter)
    ended: float = 0

    def note(self, reply: Reply, started: float) -> None:
        self.ended = time.perf_counter()
        self.by_status.setdefault(reply.status, []).append(self.ended - started)
        if reply.status >= 400:
            self.codes[reply.body.partition(b'"code":"')[2].partition(b'"')[0].decode()] += 1

    def count(self, status: int | None = None) -> int:
        return sum(len(each) for found, each in self.by_status.items() if status in (None, found))

    def per_second(self, status: int | None = None) -> int:
        return round(self.count(status) / (self.ended - self.started))

    def latency(self, status: int) -> Figures:
        seconds = self.by_status.get(status)
        return {f"p{percent}_ms": percentile_ms(seconds, percent) for percent in (50, 99)} if seconds else {}

    def figures(self) -> Figures:
        return {"sent": self.count(), "passed": self.count(201), **self.latency(201), **self.codes}


class _Line(asyncio.Protocol):
    def __init__(self) -> None:
        self._parser = httptools.HttpResponseParser(self)
        self._body = b""
        self._reply: asyncio.Future[Reply] | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast("asyncio.Transport", transport)

    def ask(self, asked: bytes) -> asyncio.Future[Reply]:
        self._body, self._reply = b"", asyncio.get_running_loop().create_future()
        self.transport.write(asked)
        return self._reply

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def on_body(self, body: bytes) -> None:
        self._body += body

    def on_message_complete(self) -> None:
        self._answer(self._parser.get_status_code())

    def connection_lost(self, _: Exception | None) -> None:
        self._answer(0)

    def _answer(self, status: int) -> None:
        if self._reply and not self._reply.done():
            self._reply.set_result(Reply(status, self._body))


class Callers:
    """A request takes an idle connection, or opens another, so it never waits for an earlier one."""

    def __init__(self, url: str) -> None:
        self._address = urlsplit(url)
        self._idle: deque[_Line] = deque()
        self._keys = itertools.count(time.time_ns())

    async def ask(self, asked: bytes, *, afresh: bool = False) -> Reply:
        """`afresh` uses a new connection, and closes it."""
        while self._idle and self._idle[-1].transport.is_closing():
            self._idle.pop()
        try:
            line = self._idle.pop() if self._idle and not afresh else await self._connect()
        except OSError:
            return Reply(0, b"")
        reply = await line.ask(asked.replace(_KEY, b"%d" % next(self._keys), 1))
        line.transport.close() if afresh else self._idle.append(line)
        return reply

    def close(self) -> None:
        while self._idle:
            self._idle.pop().transport.close()

    async def _connect(self) -> _Line:
        host, port = self._address.hostname or "", self._address.port or 0
        return (await asyncio.get_running_loop().create_connection(_Line, host, port))[1]


Ask = Callable[[bytes], Awaitable[Reply]]


async def open_loop(ask: Ask, requests: Iterator[bytes], per_second: float, seconds: float) -> Timings:
    """Each is timed from when it was due, so a load that falls behind hides no wait."""
    timings, started = Timings(), time.perf_counter()

    async def send(asked: bytes, due: float) -> None:
        timings.note(await ask(asked), due)

    async with asyncio.TaskGroup() as tasks:
        for number, asked in enumerate(itertools.islice(requests, round(per_second * seconds))):
            due = started + number / per_second
            if (early := due - time.perf_counter()) > 0:
                await asyncio.sleep(max(early, TICK_SECONDS))
            tasks.create_task(send(asked, due))
    return timings


async def closed_loop(ask: Ask, requests: Iterator[bytes], at_once: int, seconds: float) -> Timings:
    """Ends early if the requests do."""
    timings, end = Timings(), time.perf_counter() + seconds

    async def work() -> None:
        while (started := time.perf_counter()) < end and (asked := next(requests, None)):
            timings.note(await ask(asked), started)

    await asyncio.gather(*(work() for _ in range(at_once)))
    return timings
