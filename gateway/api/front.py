"""What every request meets first: a trace ID, authentication, the limits on its body, and the last resort."""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

import structlog
from starlette.types import Message, Receive, Scope, Send

from gateway.api.access import NO_VALID_TOKEN
from gateway.api.app import build_app
from gateway.api.declarations import Declaration, Declarations
from gateway.api.exchange import CallerLeft, Exchange, Header
from gateway.api.reading_pace import ReadingPace
from gateway.api.status import METRICS_PATH
from gateway.console.entrance import Entrance, is_console
from gateway.directory.people import Caller
from gateway.errors import Unavailable
from gateway.journal.records import Origin
from gateway.kite.door import KiteDoor, is_kites
from gateway.pipeline.answers import Answer, http_status
from gateway.pipeline.order_log import log_order
from gateway.pipeline.proposal import Proposal
from gateway.policy.reasons import Reason
from gateway.refusals import (
    CRASHED,
    MALFORMED,
    ROLE_NOT_PERMITTED,
    Refused,
    unavailable,
)
from gateway.sir.parse import check_key, is_key, parse_sir
from gateway.staff.proxies import Proxies
from gateway.strict_json import BODY_BYTES_MAX, read_json
from gateway.wiring import Gateway

_EXTRA_HEADERS: dict[int, list[Header]] = {
    401: [(b"www-authenticate", b"Bearer")],
    429: [(b"retry-after", b"1")],
    503: [(b"retry-after", b"1")],
}
# These are posted, and change nothing.
_ONLY_ASK = frozenset({"/v1/orders/check", "/v1/strategies/compile"})
# No key, and no person. It exists for the one route.
_SCRAPER = Caller("scraper", "viewer")


class Front:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._app = build_app(gateway)
        self._declarations = Declarations(self._app)
        self._console = Entrance(gateway)
        self._kite = KiteDoor(gateway, self._count_anonymous)
        self._callers = gateway.staff.callers
        networks = gateway.settings.trusted_proxies
        self._proxies = Proxies(networks) if networks else None
        self._log = structlog.get_logger().bind()
        self._reads = ReadingPace(gateway.path.crowd)
        self._tally = gateway.telemetry.tally
        self._anonymous_logged = 0
        gateway.background.every(10, self._log_anonymous)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        exchange, origin = Exchange(scope, receive, send), None
        try:
            if self._proxies and self._proxies.include(exchange.address):
                exchange.believe(self._proxies)
            if door := self._other_door(exchange):
                await door(exchange)
                return
            is_order = scope["path"] == "/v1/orders" and scope["method"] == "POST"
            route = None if is_order else self._declarations.find(scope["method"], scope["path"])
            if route and route.is_open:
                await self._serve_open(exchange, route)
            elif (origin := await self._authenticate(exchange)) is None:
                self._count_anonymous()
                await self._refuse(exchange, None, NO_VALID_TOKEN)
            elif route:
                await self._serve_paced(exchange, route, origin)
            else:
                await self._take_order(exchange, origin)
        except CallerLeft:
            pass
        except Refused as refusal:
            await self._refuse(exchange, origin, *refusal.reasons)
        except Unavailable as failure:
            await self._refuse(exchange, origin, unavailable(failure))
        except Exception:  # noqa: BLE001
            self._log.exception("request_failed", trace_id=exchange.trace_id)
            with suppress(RuntimeError):
                await self._refuse(exchange, origin, CRASHED)

    def _other_door(self, exchange: Exchange) -> Callable[[Exchange], Awaitable[None]] | None:
        scope = exchange.scope
        if scope["type"] == "websocket":
            return self._kite.serve_socket
        if is_kites(scope["path"]):
            return self._kite.serve
        if scope["path"] == METRICS_PATH and scope["method"] == "GET":
            is_scraper = self._gateway.telemetry.metrics.is_scraper(exchange.bearer_token())
            return self._serve_scraper if is_scraper else None
        return self._console.serve if is_console(scope["path"]) else None

    async def _authenticate(self, exchange: Exchange) -> Origin | None:
        caller = await self._callers.find(exchange.bearer_token())
        via = "mcp" if exchange.scope["path"] == "/mcp" else ""
        return exchange.origin_of(caller, via) if caller else None

    async def _body(self, exchange: Exchange, bytes_max: int = BODY_BYTES_MAX) -> bytes:
        """A body can take seconds to arrive, and its sender's key can be revoked meanwhile."""
        body = await exchange.body(bytes_max)
        if self._callers.caller_for(exchange.bearer_token()) is None:
            raise Refused(NO_VALID_TOKEN)
        return body

    async def _serve_scraper(self, exchange: Exchange) -> None:
        await self._pass_on(exchange, exchange.origin_of(_SCRAPER), b"", as_json=False)

    async def _serve_open(self, exchange: Exchange, route: Declaration) -> None:
        body = await exchange.body(route.bytes_max)
        if len(body) > route.bytes_max or (body and route.takes_json):
            read_json(body, route.bytes_max)
        await self._pass_on(exchange, None, body, as_json=route.takes_json)

    async def _serve_paced(self, exchange: Exchange, route: Declaration, origin: Origin) -> None:
        serve, scope = partial(self._serve, exchange, route, origin), exchange.scope
        only_asks = scope["method"] == "GET" or scope["path"] in _ONLY_ASK
        await (self._reads.serve(origin.caller, serve) if only_asks else serve())

    async def _serve(self, exchange: Exchange, route: Declaration, origin: Origin) -> None:
        # Before the body, so that only those who may call a route can make it read a large one.
        if route.permission:
            route.permission.admit(origin.caller)
        if body := None if route.takes_file else await self._body(exchange, route.bytes_max):
            read_json(body, route.bytes_max, route.depth_max)
        # The framework would keep the last value, and answer another question than the one asked.
        if name := exchange.repeated_parameter():
            raise Refused(MALFORMED.because(f"`{name[:64]}` is given more than once.", name[:64]))
        await self._pass_on(exchange, origin, body, as_json=True)

    async def _take_order(self, exchange: Exchange, origin: Origin) -> None:
        """Served here because a framework's routing and injection would cost as much as the decision."""
        started = time.perf_counter()
        path, client_id = self._gateway.path, origin.caller.client_id
        key, body = (exchange.header(b"idempotency-key") or b"").decode("latin-1"), b""
        try:
            # Nothing has been waited for since the token was checked, unless the body is still to come.
            body = await (exchange.body(BODY_BYTES_MAX) if exchange.has_arrived() else self._body(exchange))
            if origin.caller.role != "agent" or client_id is None:
                raise Refused(
                    ROLE_NOT_PERMITTED.because("Only an agent's token can send orders.", origin.caller.role)
                )
            check_key(key, "Idempotency-Key")
            # Ignoring something like `?dry_run=1` would send an order that its caller did not mean to.
            if exchange.scope["query_string"]:
                raise Refused(MALFORMED.because("An order takes no query string.", "query"))
            proposal = Proposal.of(origin, client_id, parse_sir(body), key)
        except Refused as refusal:
            answer = await path.recorder.deny_unparsed(
                origin, key if is_key(key) else "", body, refusal.reasons
            )
        else:
            answer = await path.submit(proposal)
        log_order(origin, answer, await self._answer(exchange, answer), started)

    async def _pass_on(
        self, exchange: Exchange, origin: Origin | None, body: bytes | None, *, as_json: bool
    ) -> None:
        unread = [] if body is None else [{"type": "http.request", "body": body, "more_body": False}]

        async def receive() -> Message:
            return unread.pop() if unread else await exchange.receive()

        async def send(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], (b"x-trace-id", exchange.trace_id.encode())]
                exchange.log_request(origin, message["status"])
            await exchange.send(message)

        known = {"origin": origin, "trace_id": exchange.trace_id, "client": (exchange.address, 0)}
        scope = {**exchange.scope, **known}
        if as_json:
            # Whatever a plain `curl -d` calls it.
            headers = [header for header in scope["headers"] if header[0] != b"content-type"]
            scope["headers"] = [*headers, (b"content-type", b"application/json")]
        await self._app(scope, receive, exchange.holding_back_500(send))

    async def _refuse(self, exchange: Exchange, origin: Origin | None, *reasons: Reason) -> None:
        self._tally.note_refusal(reasons)
        exchange.log_request(origin, await self._answer(exchange, Answer("denied", reasons=reasons)))

    async def _answer(self, exchange: Exchange, answer: Answer) -> int:
        status = http_status(answer, self._gateway.policy.pack)
        await exchange.reply(status, answer, _EXTRA_HEADERS.get(status, ()))
        return status

    def _count_anonymous(self) -> None:
        self._tally.anonymous += 1

    async def _log_anonymous(self) -> None:
        """Counted and not recorded one by one, so that strangers cannot fill the disk."""
        if count := self._tally.anonymous - self._anonymous_logged:
            self._log.warning("anonymous_requests_refused", count=count)
            self._anonymous_logged += count
