import asyncio
import weakref

from aiohttp import web
from aiohttp.test_utils import TestServer

from brokers.handshake import forget_handshake
from brokers.http import open_session


async def test_a_socket_without_its_handshake_still_talks_and_closes_and_is_never_pooled():
    ended = asyncio.Event()

    async def echo(request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        async for message in socket:
            await socket.send_str(message.data)
        ended.set()
        return socket

    app = web.Application()
    app.router.add_get("/", echo)
    async with TestServer(app) as server, open_session(30) as session:
        async with session.ws_connect(server.make_url("/")) as socket:
            reply, transport = weakref.ref(socket._response), socket._response.connection.transport
            forget_handshake(socket)
            await socket.send_str("x" * 1_000_000)

            assert len(await socket.receive_str()) == 1_000_000
            assert reply() is None
        await ended.wait()

        assert transport.is_closing()
        assert not session.connector._conns
        assert not session.connector._acquired
