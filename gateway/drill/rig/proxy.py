"""Stands between the gateways and one store, and spoils what passes when asked to."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

from gateway.services.probes import LOOPBACK

CHUNK_BYTES = 1 << 20


class Host(NamedTuple):
    name: str
    port: int
    tls: bool = False


@dataclass
class _Connection:
    caller: asyncio.StreamWriter
    loses_reply: bool = False


class Proxy:
    def __init__(self, store: Path | Host) -> None:
        self.replies_lost = 0
        self.nonsense_answers = 0
        self.requests_delayed = 0
        self._store = store
        self._server: asyncio.Server | None = None
        self._connections: dict[asyncio.Task[None], _Connection] = {}
        self._nonsense: tuple[bytes, Iterator[bytes]] | None = None
        self._delays: tuple[bytes, float] | None = None
        self._loses_reply_to: bytes | None = None

    async def listen_at(self, socket: Path) -> None:
        self._server = await asyncio.start_unix_server(self._accept, socket)

    async def listen_on_loopback(self) -> int:
        self._server = await asyncio.start_server(self._accept, LOOPBACK, 0)
        return int(self._server.sockets[0].getsockname()[1])

    async def close(self) -> None:
        if self._server:
            self._server.close()
        for task, connection in self._connections.items():
            connection.caller.close()
            task.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)

    @contextmanager
    def answering(self, nonsense: Sequence[bytes], marker: bytes = b"") -> Iterator[None]:
        """Answers requests that contain `marker` with each in turn, and keeps them from the store."""
        self._nonsense = marker, cycle(nonsense)
        try:
            yield
        finally:
            self._nonsense = None
            for connection in self._connections.values():
                connection.caller.close()

    @contextmanager
    def delaying(self, marker: bytes, seconds: float) -> Iterator[None]:
        """Holds each request that contains `marker`, and then delivers it even if its sender has gone."""
        self._delays = marker, seconds
        try:
            yield
        finally:
            self._delays = None

    def lose_next_reply_to(self, marker: bytes) -> None:
        """The store gets the next request that contains `marker`, and its sender gets a closed connection."""
        self._loses_reply_to = marker

    def add_stray_reply(self, reply: bytes) -> None:
        """On every open connection, so that each later reply seems to answer the request after its own."""
        for connection in self._connections.values():
            with suppress(OSError):
                _write(connection.caller, reply)

    def _accept(self, requests: asyncio.StreamReader, caller: asyncio.StreamWriter) -> None:
        connection = _Connection(caller)
        task = asyncio.create_task(self._serve(requests, connection))
        self._connections[task] = connection
        task.add_done_callback(self._connections.pop)

    async def _serve(self, requests: asyncio.StreamReader, connection: _Connection) -> None:
        with closing(connection.caller), suppress(OSError):
            replies, store = await self._connect()
            returning = asyncio.create_task(self._pass_replies(replies, connection))
            try:
                await self._pass_requests(requests, store, connection)
            finally:
                returning.cancel()
                store.close()

    async def _connect(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        if isinstance(self._store, Path):
            return await asyncio.open_unix_connection(str(self._store))
        return await asyncio.open_connection(self._store.name, self._store.port, ssl=self._store.tls or None)

    async def _pass_requests(
        self, requests: asyncio.StreamReader, store: asyncio.StreamWriter, connection: _Connection
    ) -> None:
        while chunk := await requests.read(CHUNK_BYTES):
            if self._nonsense and self._nonsense[0] in chunk:
                self.nonsense_answers += 1
                _write(connection.caller, next(self._nonsense[1]))
                continue
            if self._delays and self._delays[0] in chunk:
                self.requests_delayed += 1
                await asyncio.sleep(self._delays[1])
            if self._loses_reply_to and self._loses_reply_to in chunk:
                self._loses_reply_to, connection.loses_reply = None, True
            _write(store, chunk)

    async def _pass_replies(self, replies: asyncio.StreamReader, connection: _Connection) -> None:
        with closing(connection.caller), suppress(OSError):
            while chunk := await replies.read(CHUNK_BYTES):
                if connection.loses_reply:
                    self.replies_lost += 1
                    return
                _write(connection.caller, chunk)


def _write(stream: asyncio.StreamWriter, chunk: bytes) -> None:
    if stream.is_closing():
        raise ConnectionResetError
    stream.write(chunk)


def http_reply(body: bytes, status: str = "200 OK") -> bytes:
    return b"HTTP/1.1 %b\r\nContent-Length: %d\r\n\r\n%b" % (status.encode(), len(body), body)
