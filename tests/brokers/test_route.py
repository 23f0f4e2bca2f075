"""Writes against a server that sends set bytes, to see what each is taken for, and that it is sent once."""

import asyncio
import base64
import gzip
import ssl
from contextlib import aclosing, asynccontextmanager, suppress
from types import SimpleNamespace

import aiohttp
import pytest
import trustme

from brokers.http import Sessions
from brokers.line import Call, Line
from brokers.model import Egress, Login, Outcome
from brokers.writer import BrokerWriter

TOKEN, PASSWORD = "the-days-token", "the-proxys-password"
ORDER = Call("PUT", f"/orders?token={TOKEN}", {"Authorization": TOKEN}, "quantity=1")
OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
# In place of a part of a reply.
HANG_UP = None


def sized(body, head=OK):
    return head + b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


class Server:
    """Each reply is a list of parts. A request past the last reply gets none."""

    def __init__(self, replies):
        self.replies, self.requests, self.writers = list(replies), [], []

    async def serve(self, reader, writer):
        self.writers.append(writer)
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while head := await reader.readuntil(b"\r\n\r\n"):
                length = int(head.partition(b"Content-Length: ")[2].partition(b"\r")[0] or 0)
                self.requests.append(head + await reader.readexactly(length))
                for part in self.replies.pop(0) if self.replies else ():
                    writer.close() if part is HANG_UP else writer.write(part)

    async def send(self, call=ORDER, root="", **egress):
        line = Line(self.sessions, {"api": root or f"http://{self.address}/v2"}, None, 1)
        orders = SimpleNamespace(
            encode=lambda *_: call, outcome=lambda _, status, text: Outcome("accepted", f"{status} {text}")
        )
        writer = BrokerWriter({"kite": SimpleNamespace(line=line, orders=orders)})
        outcome, _ = await writer.send(Login("C1", "key", TOKEN, "kite", egress=Egress(**egress)), None)
        assert TOKEN not in repr(outcome)
        assert PASSWORD not in repr(outcome)
        return outcome.broker_order_id or outcome.result

    async def until_idle_connection_is_spoilt(self):
        (((protocol, _),),) = self.sessions.leaving_from("").connector._conns.values()
        async with asyncio.timeout(10):
            while not protocol.should_close:
                await asyncio.sleep(0.001)


@asynccontextmanager
async def replying(*replies, timeout_seconds=20, tls=None):
    server = Server(replies)
    listener = await asyncio.start_server(server.serve, "127.0.0.1", 0, ssl=tls)
    server.address = f"127.0.0.1:{listener.sockets[0].getsockname()[1]}"
    async with listener, aclosing(Sessions(timeout_seconds)) as server.sessions:
        yield server
        for writer in server.writers:
            writer.close()


@pytest.mark.parametrize(
    "reply",
    [
        [sized(b"first")],
        [b"HTTP/1.1 100 Continue\r\n\r\n", b"HTTP/1.1 103 Early Hints\r\n\r\n", sized(b"first")],
        [CHUNKED, b"2\r\nfi\r\n", b"3\r\nrst\r\n0\r\n\r\n"],
        [sized(gzip.compress(b"first"), OK + b"Content-Encoding: gzip\r\n")],
        [OK + b"\r\nfirst", HANG_UP],
        [sized(b"first", OK + b"Connection: close\r\n")],
        [sized(b"first") * 2],
    ],
    ids=["plain", "informational", "chunked", "gzip", "until the close", "closing", "doubled"],
)
async def test_each_request_gets_its_own_reply_however_that_is_framed(reply):
    async with replying(reply, [sized(b"second")]) as server:
        assert [await server.send(), await server.send()] == ["200 first", "200 second"]
        assert len(server.requests) == 2


async def test_a_connection_serves_again_after_a_long_reply():
    async with replying([sized(b"x" * 3_000_000)], [sized(b"second")]) as server:
        assert [len(await server.send()), await server.send()] == [3_000_004, "200 second"]
        assert len(server.writers) == 1


@pytest.mark.parametrize("stray", [sized(b"first"), sized(b"", b"HTTP/1.1 400 Bad Request\r\n"), HANG_UP])
async def test_what_comes_on_an_idle_connection_is_not_the_next_orders_reply(stray):
    async with replying([sized(b"first")], [sized(b"second")]) as server:
        await server.send()
        server.writers[0].close() if stray is HANG_UP else server.writers[0].write(stray)
        await server.until_idle_connection_is_spoilt()

        assert await server.send() == "200 second"
        assert len(server.requests) == 2


@pytest.mark.parametrize(
    "start",
    [
        b"",
        b"not HTTP\r\n\r\n",
        OK,
        b"HTTP/1.1 100 Continue\r\n\r\n",
        sized(b"second")[:-1],
        CHUNKED + b"2\r\nse\r\n",
        sized(b"not gzip at all", OK + b"Content-Encoding: gzip\r\n"),
    ],
)
async def test_a_reply_that_is_cut_short_is_unknown_and_nothing_is_resent(start):
    async with replying([sized(b"first")], [start, HANG_UP], [sized(b"third")]) as server:
        assert [await server.send() for _ in range(3)] == ["200 first", "unknown", "200 third"]
        assert len(server.requests) == 3


async def test_silence_is_unknown_and_its_connection_is_given_up():
    async with replying(timeout_seconds=0.6) as server:
        result = await server.send()

        # On a machine too busy to connect in time, it never left.
        assert (result, len(server.requests)) in (("unknown", 1), ("not_sent", 0))
        assert not server.sessions.leaving_from("").connector._conns


async def test_a_redirect_is_not_followed():
    async with replying([sized(b"", b"HTTP/1.1 307 Moved\r\nLocation: /again\r\n")]) as server:
        assert (await server.send(), len(server.requests)) == ("307 ", 1)


@pytest.mark.parametrize(
    "call", [Call("GET", "/a\r\nX: 1"), Call("GET", "/", {"A": "b\nX: 1"}), Call("GET", "/", {"A\r\nX": "1"})]
)
async def test_a_line_break_in_a_path_or_a_header_sends_nothing(call):
    async with replying([sized(b"first")]) as server:
        assert await server.send(call) != "200 first"
        assert await server.send() == "200 first"
        assert b"X: 1" not in b"".join(server.requests)


async def test_a_request_has_its_own_headers_and_length_and_leaves_from_its_address():
    async with replying([sized(b"")], [sized(b"")]) as server:
        await server.send(Call("POST", "/a?b=%20", {"Authorization": TOKEN}, "₹"))
        await server.send(
            Call("POST", "/c", {"Content-Type": "application/json"}), source_address="127.0.0.2"
        )

        first, second = (each.decode().split("\r\n") for each in server.requests)
        assert {"POST /v2/a?b=%20 HTTP/1.1", f"Host: {server.address}", "Content-Length: 3", "₹"} <= {*first}
        assert {"Content-Type: application/json", "Content-Length: 0"} <= {*second}
        assert TOKEN not in "".join(second)
        assert [each.get_extra_info("peername")[0] for each in server.writers] == ["127.0.0.1", "127.0.0.2"]


async def test_a_plain_proxy_gets_the_whole_address_and_its_password_each_time():
    async with replying([sized(b"")], [sized(b"")]) as server:
        for _ in range(2):
            await server.send(root="http://127.0.0.1:1", proxy=f"http://user:{PASSWORD}@{server.address}")

        proof = b"Proxy-Authorization: Basic " + base64.b64encode(f"user:{PASSWORD}".encode())
        seen = [
            (each.startswith(b"PUT http://127.0.0.1:1/orders"), proof in each) for each in server.requests
        ]
        assert seen == [(True, True)] * 2


@pytest.mark.parametrize(
    "reply", [[sized(b"", b"HTTP/1.1 407 No\r\n")], [HANG_UP], [b"not HTTP\r\n\r\n"], [OK + b"\r\n", HANG_UP]]
)
async def test_an_order_never_left_if_its_tunnel_never_opened(reply):
    async with replying(reply) as server:
        proxy = f"http://user:{PASSWORD}@{server.address}"

        assert await server.send(root="https://127.0.0.1:1", proxy=proxy) == "not_sent"
        assert [each.split()[0] for each in server.requests] == [b"CONNECT"]


@pytest.mark.parametrize(
    ("name", "is_trusted", "result"),
    [("127.0.0.1", True, "200 first"), ("127.0.0.1", False, "not_sent"), ("other.example", True, "not_sent")],
)
async def test_only_a_server_with_a_good_certificate_gets_the_order(monkeypatch, name, is_trusted, result):
    authority = trustme.CA()
    trusting, serving = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.configure_trust(trusting)
    authority.issue_cert(name).configure_cert(serving)
    if is_trusted:
        monkeypatch.setattr(aiohttp.connector, "_SSL_CONTEXT_VERIFIED", trusting)
    async with replying([sized(b"first")], tls=serving) as server:
        assert await server.send(root=f"https://{server.address}") == result
        assert len(server.requests) == (result != "not_sent")
