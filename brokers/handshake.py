"""Lets go of a WebSocket's opening request and reply, which aiohttp would keep for as long as it is open.

They are a sixth of what a watched account costs. This layer of aiohttp is not a promised one, so the minor
version is pinned.
"""

from typing import NamedTuple

import aiohttp
from aiohttp.connector import Connection


class _Upgraded(NamedTuple):
    """All that an open socket asks of its reply."""

    connection: Connection

    def close(self) -> None:
        self.connection.close()


def forget_handshake(socket: aiohttp.ClientWebSocketResponse[bool]) -> None:
    reply = socket._response
    connection = reply.connection
    if connection and (protocol := connection.protocol) is not None and protocol.upgraded:
        # A reply that still had the connection would give it back to the pool when collected.
        reply._connection = protocol._parser = None
        socket._response = _Upgraded(connection)  # type: ignore[assignment]
