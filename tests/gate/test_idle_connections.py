import asyncio
import socket

import pytest
import uvicorn
import uvloop
from uvicorn.server import ServerState

from gateway.api.connection import PIPELINED_MAX, Connection, HeadWithBody, entrances
from tests.gate import raw

IDLE_SECONDS = 0.3
REQUEST = raw.head(b"GET", b"/", [])


async def slow_app(_scope, _receive, send):
    await asyncio.sleep(2 * IDLE_SECONDS)
    await send({"type": "http.response.start", "status": 204})
    await send({"type": "http.response.body"})


@pytest.fixture
async def connection():
    config = uvicorn.Config(slow_app, ws="none", log_config=None, timeout_keep_alive=IDLE_SECONDS)
    loop = asyncio.get_running_loop()
    server = await loop.create_server(lambda: Connection(config, ServerState(), {}), "127.0.0.1", 0)
    async with raw.connection({"url": f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"}) as ends:
        yield ends
    server.close()


@pytest.mark.parametrize("sent", [b"", REQUEST[:20]])
async def test_a_connection_that_never_makes_a_request_is_closed(connection, sent):
    reader, writer = connection
    writer.write(sent)

    assert await asyncio.wait_for(reader.read(), 10) == b""


async def test_a_connection_that_waits_for_its_answer_is_kept(connection):
    reader, writer = connection
    writer.write(REQUEST)

    assert await raw.read_reply(reader) == (204, b"")


async def test_a_connection_that_asks_far_ahead_of_its_answers_is_refused(connection):
    reader, writer = connection
    writer.write(REQUEST * (PIPELINED_MAX + 2))

    assert (await raw.read_reply(reader))[0] == 400


class Wire(list):
    write = list.append

    def is_closing(self):
        return False


async def test_a_replys_head_leaves_with_its_body_or_alone_if_none_follows():
    plain, streamed = Wire(), Wire()
    reply, stream = (HeadWithBody(wire, asyncio.get_running_loop()) for wire in (plain, streamed))
    reply.write(b"head ")
    reply.write(b"body")
    stream.write(b"head ")
    await asyncio.sleep(0)
    stream.write(b"event")

    assert (plain, streamed) == ([b"head body"], [b"head ", b"event"])


def test_a_crowd_of_connections_is_accepted_in_a_few_turns_of_the_loop():
    accepted = []

    class Door(asyncio.Protocol):
        connection_made = accepted.append

    async def serve(listener):
        servers = [await asyncio.get_running_loop().create_server(Door, sock=s) for s in entrances(listener)]
        callers = [socket.create_connection(listener.getsockname()) for _ in range(64)]
        for _ in range(16):
            await asyncio.sleep(0)
        for each in (*servers, *callers, *accepted):
            each.close()

    uvloop.run(serve(socket.create_server(("127.0.0.1", 0))))

    assert len(accepted) == 64
