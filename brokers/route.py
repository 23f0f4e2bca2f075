"""Requests to one address by one egress, on aiohttp's pooled connections but without its session.

A session prepares cookies, redirects, retries and a task for each request. An order wants none of them, and they
cost as much as its decision. This layer of aiohttp is not a promised one, so the minor version is pinned.
"""

import asyncio
from collections.abc import Mapping
from urllib.parse import urlsplit

import aiohttp
from aiohttp.client_proto import ResponseHandler
from aiohttp.connector import Connection
from aiohttp.http import HttpProcessingError
from aiohttp.http_writer import _serialize_headers
from msgspec import Struct
from yarl import URL

from brokers.http import read_body

CONNECTIONS_TRIED_MAX = 16
_SWITCHING_PROTOCOLS = 101


class Reply(Struct):
    """Filled as it arrives, so that one which is cut short still has its status."""

    status: int = 0
    date: str = ""
    body: bytes = b""


class Route:
    def __init__(self, session: aiohttp.ClientSession, root: str, proxy: str) -> None:
        assert session.connector  # noqa: S101
        self._connector, self._timeout = session.connector, session.timeout
        url, loop = URL(root, encoded=True), asyncio.get_running_loop()
        # Never sent. It names the pool, and holds the headers that every request has.
        self._pattern = aiohttp.ClientRequest("GET", url, loop=loop, proxy=URL(proxy) if proxy else None)
        # A proxy that is not a tunnel is given the whole address.
        self._origin = str(url.origin()) if proxy and not self._pattern.is_ssl() else ""
        self._prefix = urlsplit(root).path

    async def exchange(
        self, method: str, path: str, headers: Mapping[str, str], body: bytes, reply: Reply
    ) -> None:
        """Sends once, and follows no redirect. Raises what a session would."""
        async with asyncio.timeout(self._timeout.total):
            connection, protocol, transport = await self._connect()
            try:
                protocol.set_response_params(read_until_eof=True)
                transport.write(self._head(method, path, headers, len(body)) + body)
                await _read(protocol, reply)
            except BaseException:
                connection.close()
                raise
            connection.release()

    async def _connect(self) -> tuple[Connection, ResponseHandler, asyncio.Transport]:
        """Every failure here is raised as one of those which say that the request never left."""
        for _ in range(CONNECTIONS_TRIED_MAX):
            try:
                connection = await self._connector.connect(self._pattern, [], self._timeout)
            except TimeoutError as error:
                raise aiohttp.ConnectionTimeoutError from error
            except (aiohttp.ClientConnectorError, aiohttp.ClientHttpProxyError):
                raise
            except (aiohttp.ClientError, OSError):
                break
            protocol, transport = connection.protocol, connection.transport
            # The pool would hand out one on which a reply came while it lay idle, and that would pass for ours.
            if protocol is not None and transport and not (protocol.should_close or transport.is_closing()):
                return connection, protocol, transport
            connection.close()
        raise aiohttp.ClientConnectorError(self._pattern.connection_key, ConnectionResetError())

    def _head(self, method: str, path: str, headers: Mapping[str, str], length: int) -> bytes:
        """Raises `ValueError` for a line break in the path or a header."""
        sent = self._pattern.headers.copy()
        sent.update(headers)
        if length or method != "GET":
            sent["Content-Length"] = str(length)
        target = f"{self._origin}/{(self._prefix + path).removeprefix('/')}"
        return _serialize_headers(f"{method} {target} HTTP/1.1", sent)


async def _read(protocol: ResponseHandler, reply: Reply) -> None:
    try:
        head, content = await protocol.read()
        while head.code < 200 and head.code != _SWITCHING_PROTOCOLS:
            head, content = await protocol.read()
        reply.status, reply.date = head.code, head.headers.get("Date", "")
        reply.body = await read_body(content)
    except (HttpProcessingError, aiohttp.EofStream):
        raise aiohttp.ClientPayloadError("the reply is not HTTP") from None
