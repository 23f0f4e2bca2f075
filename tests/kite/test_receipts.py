"""Whether a reply reached the caller's host, on real sockets. No gateway runs."""

import asyncio
import ctypes
import socket
import struct
import sys

import pytest

from gateway.kite.receipts import Receipts

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux tells what is unacknowledged.")
pytestmark = on_linux

SO_ATTACH_FILTER = 26


def go_deaf(own):
    """This socket's filter drops all that comes to it, as a broken network would."""
    keep_nothing = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0))
    own.setsockopt(socket.SOL_SOCKET, SO_ATTACH_FILTER, struct.pack("HP", 1, ctypes.addressof(keep_nothing)))


class Line:
    cycle = "first"


@pytest.mark.parametrize(
    ("fate", "is_lost"), [("heard", False), ("dropped", True), ("asked again", False), ("closed", False)]
)
async def test_a_reply_is_lost_only_if_it_is_the_last_on_an_open_line_and_unacknowledged(fate, is_lost):
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.create_connection(server.getsockname()) as caller,
    ):
        line, lost = Line(), []
        loop = asyncio.get_running_loop()
        line.transport, _ = await loop.connect_accepted_socket(asyncio.Protocol, server.accept()[0])
        if fate != "heard":
            go_deaf(caller)
        line.transport.write(b"reply")
        if fate == "heard":
            caller.recv(5)
            # This carries the acknowledgement, which could otherwise be delayed.
            caller.send(b".")
        Receipts().expect(line, 0, lambda: lost.append(fate))
        if fate == "asked again":
            line.cycle = "second"
        if fate == "closed":
            line.transport.close()
        await asyncio.sleep(0.01)
        line.transport.abort()

    assert bool(lost) == is_lost
