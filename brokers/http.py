"""The one HTTP client behind every adaptor."""

import aiohttp

REPLY_BYTES_MAX = 64 * 1024 * 1024


def open_session(timeout_seconds: float, source_address: str = "") -> aiohttp.ClientSession:
    session = aiohttp.ClientSession(
        # A queue for connections would let an order leave long after it passed the gate.
        connector=aiohttp.TCPConnector(limit=0, local_addr=(source_address, 0) if source_address else None),
        # A shorter time-out for connecting tells "never left" apart from "no reply".
        timeout=aiohttp.ClientTimeout(total=timeout_seconds, connect=timeout_seconds / 2),
        cookie_jar=aiohttp.DummyCookieJar(),
    )
    # aiohttp repeats a PUT or DELETE whose connection drops, which would send a modify or cancel twice.
    session._retry_connection = False
    return session


class Sessions:
    """One for each source address, so that no account's request rides on another's connection."""

    def __init__(self, timeout_seconds: float) -> None:
        self._timeout_seconds = timeout_seconds
        self._by_source: dict[str, aiohttp.ClientSession] = {}

    def leaving_from(self, source_address: str) -> aiohttp.ClientSession:
        if source_address not in self._by_source:
            self._by_source[source_address] = open_session(self._timeout_seconds, source_address)
        return self._by_source[source_address]

    async def aclose(self) -> None:
        for session in self._by_source.values():
            await session.close()


async def read_body(content: aiohttp.StreamReader) -> bytes:
    body = bytearray()
    while chunk := await content.readany():
        body += chunk
        if len(body) > REPLY_BYTES_MAX:
            raise aiohttp.ClientPayloadError(f"the reply is over {REPLY_BYTES_MAX} bytes")
    return bytes(body)
