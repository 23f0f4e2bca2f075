"""The way to one broker. Every request leaves by its account's egress, with retries and redirects off."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial

import aiohttp
from msgspec import Struct
from yarl import URL

from brokers.errors import BrokerError, ReadFailed
from brokers.handshake import forget_handshake
from brokers.http import Sessions
from brokers.listings import Listings
from brokers.model import Egress
from brokers.replies import without
from brokers.route import Reply, Route

STREAM_SILENCE_SECONDS_MAX = 30
# Their text can hold the address, and an address can hold a token, so only their type is ever shown.
NETWORK_FAILURES = (aiohttp.ClientError, OSError, ValueError)


class Call(Struct, frozen=True, gc=False):
    method: str
    # With its query, already encoded.
    path: str
    headers: dict[str, str] = {}
    body: str = ""
    # A name in `Adaptor.addresses`.
    address: str = "api"
    # Headers that say something about an order, and so are journalled with a write.
    recorded_headers: dict[str, str] = {}

    def __repr__(self) -> str:
        return f"Call(method={self.method!r}, address={self.address!r})"


@dataclass(frozen=True)
class Line:
    sessions: Sessions
    addresses: Mapping[str, str]
    listings: Listings
    # The adaptor's own, unless the broker is a simulated one.
    quote_gap_seconds: float
    # By address: the `Date` header of the last read's reply, and this host's time when it came.
    dates: dict[str, tuple[str, float]] = field(default_factory=dict)
    _routes: dict[tuple[str, Egress], Route] = field(default_factory=dict, init=False, repr=False)

    def request(self, egress: Egress, call: Call, reply: Reply) -> Awaitable[None]:
        root = self.addresses[call.address]
        if (route := self._routes.get((root, egress))) is None:
            session = self.sessions.leaving_from(egress.source_address)
            route = self._routes[root, egress] = Route(session, root, egress.proxy)
        headers = call.headers | call.recorded_headers
        return route.exchange(call.method, call.path, headers, call.body.encode(), reply)

    async def read(
        self,
        egress: Egress,
        call: Call,
        secrets: Iterable[str],
        error_from: Callable[[int, str], BrokerError],
    ) -> bytes:
        """The body of a 200, which may yet hold a refusal. Anything else raises `ReadFailed`."""
        reply = Reply()
        try:
            await self.request(egress, call, reply)
        except NETWORK_FAILURES as error:
            message = f"{call.method} {call.path.partition('?')[0]} failed ({type(error).__name__})"
            raise ReadFailed(BrokerError("NETWORK", message)) from None
        self.dates[call.address] = reply.date, time.time()
        if reply.status != 200:
            raise ReadFailed(error_from(reply.status, without(secrets, reply.body.decode(errors="replace"))))
        return reply.body

    @asynccontextmanager
    async def socket(
        self,
        egress: Egress,
        call: Call,
        ping_seconds: float | None = None,
        *,
        silence_seconds: float | None = STREAM_SILENCE_SECONDS_MAX,
    ) -> AsyncIterator[aiohttp.ClientWebSocketResponse[bool]]:
        """Raises one of `NETWORK_FAILURES`."""
        async with await self._connect(egress, call, ping_seconds, silence_seconds) as socket:
            yield socket

    async def _connect(
        self, egress: Egress, call: Call, ping_seconds: float | None, silence_seconds: float | None
    ) -> aiohttp.ClientWebSocketResponse[bool]:
        connect = partial(
            self.sessions.leaving_from(egress.source_address).ws_connect,
            proxy=egress.proxy or None,
            heartbeat=ping_seconds,
            timeout=aiohttp.ClientWSTimeout(ws_receive=silence_seconds, ws_close=1),
        )
        url = URL(self.addresses[call.address] + call.path, encoded=True)
        try:
            socket = await connect(url, headers=call.headers)
        except aiohttp.NonHttpUrlRedirectClientError as redirect:
            # Upstox sends a stream on to a single-use address, which needs no token.
            onward = URL(redirect.args[0], encoded=True)
            if onward.scheme != "wss" and (onward.scheme != "ws" or url.scheme not in ("ws", "http")):
                raise
            socket = await connect(onward)
        forget_handshake(socket)
        return socket

    async def texts(
        self, egress: Egress, call: Call, ping_seconds: float | None = None
    ) -> AsyncIterator[str | None]:
        """`None` once connected, and then a stream's text frames until it ends or fails."""
        with suppress(*NETWORK_FAILURES):
            async with await self._connect(egress, call, ping_seconds, STREAM_SILENCE_SECONDS_MAX) as socket:
                yield None
                async for message in socket:
                    if message.type is aiohttp.WSMsgType.TEXT:
                        yield message.data
