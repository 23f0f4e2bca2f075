"""The HTTP parser, with the bounds on headers, silence and pipelining that it lacks."""

import asyncio
import socket
from typing import cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

HEADER_BYTES_MAX = 64 * 1024
# Uvicorn parses all that arrives, however far ahead of its answers.
PIPELINED_MAX = 100
SOCKET_PATHS = (b"/", b"/ws")
ACCEPTS_PER_TURN = 32


def entrances(listener: socket.socket) -> list[socket.socket]:
    """In each of its turns the loop accepts one connection a socket, so under load a kill would queue outside."""
    return [listener, *(listener.dup() for _ in range(ACCEPTS_PER_TURN - 1))]


class HeadWithBody:
    """Uvicorn writes a reply's head and body apart, which is two system calls and wakes the caller twice."""

    __slots__ = ("_head", "_is_first", "_loop", "_transport")

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport = transport
        self._loop = loop
        self._head = b""
        self._is_first = True

    def write(self, data: bytes) -> None:
        if self._is_first:
            self._is_first, self._head = False, data
            # A stream's body may be long in coming.
            self._loop.call_soon(self._flush)
            return
        head, self._head = self._head, b""
        self._transport.write(head + data)

    def is_closing(self) -> bool:
        return self._transport.is_closing()

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        if self._head and not self._transport.is_closing():
            self.write(b"")


class Connection(HttpToolsProtocol):
    """Only Kite's ticker may become a WebSocket. Anywhere else, such a request is served as plain HTTP."""

    # Headers are read before any token, so without a bound a stranger could fill the gateway's memory.
    _held_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._close_unless_asked()

    def data_received(self, data: bytes) -> None:
        self._held_bytes += len(data)
        super().data_received(data)
        if self._held_bytes > HEADER_BYTES_MAX and not self.transport.is_closing():
            self.send_400_response(f"The headers are over the limit of {HEADER_BYTES_MAX} bytes (64 KiB).")
        if (self.cycle is None or self.cycle.response_complete) and self.transport.get_protocol() is self:
            self._close_unless_asked()

    def on_headers_complete(self) -> None:
        if len(self.pipeline) >= PIPELINED_MAX:
            # The parser turns this into a 400, and closes the connection.
            raise BufferError
        self._held_bytes = 0
        scope = cast("dict[str, object]", self.scope)
        scope["is_closed"], scope["connection"] = self.transport.is_closing, self
        earlier = self.cycle
        super().on_headers_complete()
        if self.cycle is not earlier and scope["method"] != "HEAD":
            self.cycle.transport = cast("asyncio.Transport", HeadWithBody(self.transport, self.loop))

    def on_body(self, body: bytes) -> None:
        self._held_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        cast("dict[str, object]", self.scope)["has_arrived"] = True
        super().on_message_complete()

    def handle_websocket_upgrade(self) -> None:
        from gateway.kite.socket import BoundedSocket

        self.ws_protocol_class = BoundedSocket
        super().handle_websocket_upgrade()

    def _close_unless_asked(self) -> None:
        """Uvicorn times a connection only after a reply, and stops at the first byte that follows."""
        self.timeout_keep_alive_task = self.loop.call_later(
            self.timeout_keep_alive, self.timeout_keep_alive_handler
        )

    def _should_upgrade(self) -> bool:
        is_idle = self.cycle is None or self.cycle.response_complete
        is_ticker = self.scope["method"] == "GET" and self.url.partition(b"?")[0] in SOCKET_PATHS
        return is_idle and is_ticker and self._get_upgrade() == b"websocket"

    def _unsupported_upgrade_warning(self) -> None:
        """Uvicorn's would advise installing a library."""
