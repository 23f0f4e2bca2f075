"""HTTP written by hand, for requests that a client library would refuse or repair."""

import asyncio
from contextlib import asynccontextmanager
from urllib.parse import urlsplit


def head(method, target, headers):
    lines = [b"%s %s HTTP/1.1" % (method, target), b"Host: pehra", *(b"%s: %s" % pair for pair in headers)]
    return b"\r\n".join(lines) + b"\r\n\r\n"


def bearer(facts, who):
    return b"Authorization", f"Bearer {facts['tokens'][who]}".encode()


@asynccontextmanager
async def connection(facts):
    address = urlsplit(facts["url"])
    reader, writer = await asyncio.open_connection(address.hostname, address.port)
    try:
        yield reader, writer
    finally:
        writer.close()


async def read_reply(reader):
    async with asyncio.timeout(8):
        top = (await reader.readuntil(b"\r\n\r\n")).lower()
        length = top.partition(b"content-length: ")[2].partition(b"\r")[0]
        return int(top.split()[1]), await reader.readexactly(int(length or 0))


async def send(facts, method, target, headers, body=b""):
    async with connection(facts) as (reader, writer):
        writer.write(head(method, target, [*headers, (b"Content-Length", b"%d" % len(body))]) + body)
        return await read_reply(reader)
