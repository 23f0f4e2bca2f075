"""Ways to tell that a service has started to serve."""

import asyncio
import socket
from contextlib import closing
from pathlib import Path

from gateway.services.service import Probe

LOOPBACK = "127.0.0.1"
PROBE_TIMEOUT_S = 1.0


def free_port() -> int:
    """A loopback port that is free now. Nothing reserves it, so use it at once."""
    with socket.socket() as listener:
        listener.bind((LOOPBACK, 0))
        return int(listener.getsockname()[1])


def accepts_connections(address: int | Path) -> Probe:
    """A probe that passes once a loopback port, or a Unix socket, takes a connection."""
    return answers(address, request=b"", reply_start=b"")


def answers(address: int | Path, *, request: bytes, reply_start: bytes) -> Probe:
    """A probe that passes once the reply to `request` begins with `reply_start`."""

    async def probe() -> bool:
        try:
            async with asyncio.timeout(PROBE_TIMEOUT_S):
                if isinstance(address, Path):
                    reader, writer = await asyncio.open_unix_connection(str(address))
                else:
                    reader, writer = await asyncio.open_connection(LOOPBACK, address)
                with closing(writer):
                    writer.write(request)
                    return await reader.readexactly(len(reply_start)) == reply_start
        except (OSError, asyncio.IncompleteReadError):
            return False

    return probe
