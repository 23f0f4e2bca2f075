"""One HTTP request and its reply, at the level of ASGI."""

import asyncio
from collections import Counter
from collections.abc import Iterable
from urllib.parse import parse_qsl

import msgspec
import structlog
from starlette.types import Message, Receive, Scope, Send

from audit.record import without_tokens
from gateway.directory.people import Caller
from gateway.ids import new_id
from gateway.journal.records import Origin
from gateway.refusals import MALFORMED, Refused
from gateway.staff.proxies import Proxies
from gateway.telemetry.traceparent import caller_trace_in

BODY_SECONDS_MAX = 10

Header = tuple[bytes, bytes]
_encode = msgspec.json.Encoder().encode

log = structlog.get_logger()


class CallerLeft(Exception):
    """The connection closed before the body was whole."""


def bearer_token_in(authorization: bytes) -> bytes:
    scheme, _, token = authorization.partition(b" ")
    return token.strip() if scheme.lower() == b"bearer" else b""


class Exchange:
    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self.scope = scope
        self.receive = receive
        self.send = send
        self.trace_id = new_id()
        self.address: str = scope["client"][0] if scope.get("client") else ""
        self._headers: dict[bytes, bytes] = dict(scope["headers"])
        if len(self._headers) < len(scope["headers"]):
            times = Counter(name for name, _ in scope["headers"])
            self._headers = {name: value for name, value in self._headers.items() if times[name] == 1}

    def believe(self, proxies: Proxies) -> None:
        """Only for a connection that comes from one of them."""
        self.address = proxies.sender(self.address, self.lines(b"x-forwarded-for"))
        if self.header(b"x-forwarded-proto") == b"https":
            self.scope["scheme"] = "https"

    def header(self, name: bytes) -> bytes | None:
        """None if it is absent, or given twice."""
        return self._headers.get(name)

    def lines(self, name: bytes) -> list[bytes]:
        return [value for key, value in self.scope["headers"] if key == name]

    def bearer_token(self) -> bytes:
        return bearer_token_in(self.header(b"authorization") or b"")

    def origin_of(self, caller: Caller, via: str = "") -> Origin:
        traceparent = self._headers.get(b"traceparent")
        trace = caller_trace_in(traceparent.decode("latin-1")) if traceparent else None
        return Origin(caller, self.address, self.trace_id, via, trace)

    def has_arrived(self) -> bool:
        """Whether the whole body is here, so that reading it will not wait."""
        return "has_arrived" in self.scope

    def has_left(self) -> bool:
        """Whether the connection has closed, so that no reply can arrive."""
        return bool(self.scope["is_closed"]())

    async def body(self, bytes_max: int) -> bytes:
        """Stops reading just past the limit, which is enough for the parser to refuse it."""
        body = await (self._read(bytes_max) if self.has_arrived() else self._read_in_time(bytes_max))
        # The parser drops the body of a request that asks to change protocol, as Java's client does by default.
        if not body and self.scope["method"] in ("POST", "PUT", "PATCH") and self.header(b"upgrade"):
            raise Refused(MALFORMED.because("Use HTTP/1.1, and send no `Upgrade` header.", "Upgrade"))
        return body

    async def _read_in_time(self, bytes_max: int) -> bytes:
        try:
            async with asyncio.timeout(BODY_SECONDS_MAX):
                return await self._read(bytes_max)
        except TimeoutError:
            raise Refused(
                MALFORMED.because(f"The body took over {BODY_SECONDS_MAX} seconds to arrive.", "body")
            ) from None

    async def _read(self, bytes_max: int) -> bytes:
        body = b""
        while len(body) <= bytes_max:
            message = await self.receive()
            if message["type"] != "http.request":
                raise CallerLeft
            body += message["body"]
            if not message["more_body"]:
                break
        return body

    def repeated_parameter(self) -> str | None:
        pairs = parse_qsl(self.scope["query_string"].decode("latin-1"), keep_blank_values=True)
        return next((name for name, count in Counter(name for name, _ in pairs).items() if count > 1), None)

    @staticmethod
    def holding_back_500(send: Send) -> Send:
        """The framework sends a 500 before passing an exception up. The answer is worded up there instead."""
        has_raised = False

        async def send_unless_raised(message: Message) -> None:
            nonlocal has_raised
            has_raised = has_raised or message.get("status") == 500
            if not has_raised:
                await send(message)

        return send_unless_raised

    def log_request(self, origin: Origin | None, status: int) -> None:
        if origin:
            # A token is removed before the path is cut, since part of one would not be recognised.
            path = without_tokens(self.scope["path"].encode()).decode()[:100]
            who = {"trace_id": origin.trace_id, "key_id": origin.caller.key_id}
            if origin.caller_trace:
                who["caller_trace_id"] = origin.caller_trace.trace_id
            log.info("request", **who, route=f"{self.scope['method']} {path}", status=status)

    async def reply(self, status: int, content: object, extra: Iterable[Header] = ()) -> None:
        body = without_tokens(_encode(content))
        headers = [
            (b"content-type", b"application/json"),
            (b"content-length", b"%d" % len(body)),
            (b"x-trace-id", self.trace_id.encode()),
            *extra,
        ]
        await self.send({"type": "http.response.start", "status": status, "headers": headers})
        await self.send({"type": "http.response.body", "body": body})
