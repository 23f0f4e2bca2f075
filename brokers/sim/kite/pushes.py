"""Kite's WebSocket: order updates and heartbeats."""

import asyncio
from contextlib import suppress

from aiohttp import WSMsgType, web

from brokers.sim.engine import Engine
from brokers.sim.faults import Faults
from brokers.sim.kite import envelope
from brokers.sim.kite.order_rows import encode_order
from brokers.sim.records import DayEnded, LoginEnded, Order

HEARTBEAT_SECONDS = 2.0
BACKLOG_MAX = 20_000


class _Subscriber:
    """One socket. Offering it an update never waits."""

    def __init__(self, socket: web.WebSocketResponse, transport: asyncio.Transport) -> None:
        self._socket = socket
        self._transport = transport
        self._backlog: asyncio.Queue[Order | None] = asyncio.Queue(BACKLOG_MAX)

    def offer(self, order: Order | None) -> None:
        """Queue an update, or a heartbeat for None."""
        try:
            self._backlog.put_nowait(order)
        except asyncio.QueueFull:
            # Skipping updates would leave the reader believing that it had seen them all.
            self.disconnect()

    def disconnect(self) -> None:
        self._transport.abort()

    async def send(self) -> None:
        with suppress(ConnectionError):
            while True:
                if order := await self._backlog.get():
                    frame = b'{"type":"order","data":%b}' % encode_order(order)
                    await self._socket.send_frame(frame, WSMsgType.TEXT)
                else:
                    await self._socket.send_bytes(b"\x00")

    async def beat(self) -> None:
        while True:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            self.offer(None)


class Pushes:
    def __init__(self, engine: Engine, faults: Faults) -> None:
        self._engine = engine
        self._faults = faults
        self._subscribers: dict[str, set[_Subscriber]] = {}
        engine.book.watchers.append(self._note)

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/ws", self._handle)]

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        client, token = request.query.get("api_key", ""), request.query.get("access_token", "")
        if not self._engine.is_logged_in(client, token) or request.transport is None:
            return envelope.bad_token()
        socket = web.WebSocketResponse(compress=False)
        subscriber = _Subscriber(socket, request.transport)
        # Subscribing before the handshake leaves no moment in which a connected reader misses an update.
        self._subscribers.setdefault(client, set()).add(subscriber)
        tasks = []
        try:
            await socket.prepare(request)
            tasks = [asyncio.create_task(subscriber.send()), asyncio.create_task(subscriber.beat())]
            async for _ in socket:
                pass  # There are no ticks to subscribe to, but reading answers pings and notices a close.
        finally:
            self._subscribers[client].remove(subscriber)
            for task in tasks:
                task.cancel()
        return socket

    def _note(self, change: Order | LoginEnded | DayEnded) -> None:
        if isinstance(change, DayEnded):
            return
        for subscriber in self._subscribers.get(change.client, ()):
            if isinstance(change, LoginEnded):
                subscriber.disconnect()
            elif self._faults.allows_pushes(change.client):
                subscriber.offer(change)
