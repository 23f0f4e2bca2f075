"""The one HTTP client behind every adaptor."""

import aiohttp

REPLY_BYTES_MAX = 64 * 1024 * 1024


def open_session(timeout_seconds: float) -> aiohttp.ClientSession:
    session = aiohttp.ClientSession(
        # A queue for connections would let an order leave long after it passed the gate.
        connector=aiohttp.TCPConnector(limit=0),
        # A shorter time-out for connecting tells "never left" apart from "no reply".
        timeout=aiohttp.ClientTimeout(total=timeout_seconds, connect=timeout_seconds / 2),
        cookie_jar=aiohttp.DummyCookieJar(),
    )
    # aiohttp repeats a PUT or DELETE whose connection drops, which would send a modify or cancel twice.
    session._retry_connection = False
    return session


async def read_body(response: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    while chunk := await response.content.readany():
        body += chunk
        if len(body) > REPLY_BYTES_MAX:
            raise aiohttp.ClientPayloadError(f"the reply is over {REPLY_BYTES_MAX} bytes")
    return bytes(body)
