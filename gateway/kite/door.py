"""What every request in Kite's protocol meets first: its credentials, its route, and the last resort."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import TypeAlias

import msgspec
import structlog
from starlette.responses import JSONResponse, Response
from starlette.websockets import WebSocket, WebSocketDisconnect

from gateway.api.exchange import CallerLeft, Exchange
from gateway.api.reading_pace import ReadingPace
from gateway.errors import Unavailable
from gateway.journal.records import Origin
from gateway.keys.consent_page import PRIVATE
from gateway.kite.call import Call, refuse
from gateway.kite.replies import Reply, reply_to, success
from gateway.pipeline.answers import Answer
from gateway.policy.reasons import Reason
from gateway.refusals import CRASHED, NOT_FOUND, Refused, unavailable
from gateway.strict_json import BODY_BYTES_MAX
from gateway.wiring import Gateway

Write: TypeAlias = Callable[[Exchange, Call], Awaitable[None]]
Read: TypeAlias = Callable[[Call], Awaitable[object]]

is_kites = re.compile(
    r"/(orders|trades|portfolio|user|session|connect|quote|instruments|margins|charges|gtt|alerts|mf)(/|$)"
).match

log = structlog.get_logger()


class KiteDoor:
    def __init__(self, gateway: Gateway, count_stranger: Callable[[], None]) -> None:
        self._gateway = gateway
        self._count_stranger = count_stranger
        self._pace = ReadingPace(gateway.path.crowd)
        self._parts = parts = gateway.kite
        writes: dict[str, Write] = {
            "POST /orders/([^/]+)": parts.writes.place,
            "(?:PUT|DELETE) /orders/([^/]+)/([^/]+)": parts.writes.change,
            "POST /gtt/triggers": parts.gtt_writes.place,
            "(?:PUT|DELETE) /gtt/triggers/([^/]+)": parts.gtt_writes.change,
            "(?:POST|PUT|PATCH|DELETE) (/(?:orders|portfolio|gtt|alerts|mf).*)": parts.writes.decline,
        }
        reads: dict[str, Read] = {
            "GET /orders": parts.orders.orders,
            "GET /orders/([^/]+)": parts.orders.history,
            "GET /orders/([^/]+)/trades": parts.orders.trades,
            "GET /trades": parts.orders.trades,
            "GET /gtt/triggers": parts.gtts.all,
            "GET /gtt/triggers/([^/]+)": parts.gtts.one,
            "GET /portfolio/positions": parts.portfolio.positions,
            "GET /portfolio/holdings": parts.portfolio.holdings,
            "GET /user/profile": parts.session.profile,
            "GET /user/margins": parts.portfolio.funds,
            "GET /user/margins/([^/]+)": parts.portfolio.funds,
            "POST /margins/orders": parts.margins.of_orders,
            "POST /margins/basket": parts.margins.of_basket,
            "GET /quote": parts.prices.quotes,
            "GET /quote/(ltp|ohlc)": parts.prices.quotes,
            "GET /instruments": parts.instruments.csv,
            "GET /instruments/([^/]+)": parts.instruments.csv,
        }
        self._writes = [(re.compile(pattern, re.DOTALL).fullmatch, each) for pattern, each in writes.items()]
        self._reads = [(re.compile(pattern).fullmatch, each) for pattern, each in reads.items()]

    async def serve(self, exchange: Exchange) -> None:
        origin = None
        try:
            route, body = f"{exchange.scope['method']} {exchange.scope['path']}", b""
            if route.startswith(("POST /session/", "DELETE /session/", "GET /connect/login")):
                return await self._serve_session(exchange, route)
            origin = self._authenticate(exchange)
            self._parts.instruments.prepare()
            if exchange.scope["method"] != "GET":
                body = await exchange.body(BODY_BYTES_MAX)
                # A body can take seconds to arrive, and its sender's key can be revoked meanwhile.
                origin = self._authenticate(exchange)
            await self._route(exchange, route, origin, body)
        except CallerLeft:
            pass
        except Exception as failure:  # noqa: BLE001
            reply = self._reply_for(failure, exchange.trace_id)
            exchange.log_request(origin, reply.status) if origin else self._count_stranger()
            with suppress(RuntimeError):
                await exchange.reply(*reply)

    async def serve_socket(self, exchange: Exchange) -> None:
        socket = WebSocket(exchange.scope, exchange.receive, exchange.send)
        try:
            await self._parts.ticker.serve(socket)
        except Exception as failure:  # noqa: BLE001
            status, content = self._reply_for(failure, exchange.trace_id)
            self._count_stranger()
            with suppress(RuntimeError, OSError, WebSocketDisconnect):
                await socket.send_denial_response(JSONResponse(msgspec.to_builtins(content), status))

    def _authenticate(self, exchange: Exchange) -> Origin:
        scheme, _, given = (exchange.header(b"authorization") or b"").decode("latin-1").partition(" ")
        api_key, _, token = given.strip().rpartition(":") if scheme.lower() == "token" else ("", "", "")
        return exchange.origin_of(self._parts.session.caller_for(api_key, token), "kite")

    async def _route(self, exchange: Exchange, route: str, origin: Origin, body: bytes) -> None:
        client_id, query = origin.caller.client_id or "", exchange.scope["query_string"]
        for match, write in self._writes:
            if found := match(route):
                return await write(exchange, Call(origin, client_id, found.groups(), query, body))
        for match, read in self._reads:
            if found := match(route):
                call = Call(origin, client_id, found.groups(), query, body)
                return await self._pace.serve(origin.caller, partial(self._read, exchange, read, call))
        remedy = "Pehra's manual lists what its Kite front serves."
        raise Refused(Reason(NOT_FOUND.code, "Pehra does not serve this Kite route.", None, None, remedy))

    async def _read(self, exchange: Exchange, read: Read, call: Call) -> None:
        self._gateway.directory.require_fresh()
        data = await read(call)
        exchange.log_request(call.origin, 200)
        if isinstance(data, Response):
            await data(exchange.scope, exchange.receive, exchange.send)
        else:
            await exchange.reply(*success(data))

    async def _serve_session(self, exchange: Exchange, route: str) -> None:
        session, query, address = self._parts.session, exchange.scope["query_string"], exchange.address
        body = await exchange.body(BODY_BYTES_MAX)
        if route == "GET /connect/login":
            response = session.login_page(query)
        elif route == "POST /session/token":
            response = JSONResponse(
                success(await session.generate(query, body, address)).content, 200, PRIVATE
            )
            self._parts.instruments.prepare()
        elif route == "DELETE /session/token":
            response = JSONResponse(
                success(await session.invalidate(query, body, address, exchange.trace_id))[1]
            )
        else:
            refuse(exchange.scope["path"], "is not served: the account's owner logs in on each trading day")
        await response(exchange.scope, exchange.receive, exchange.send)

    def _reply_for(self, failure: Exception, trace_id: str) -> Reply:
        if isinstance(failure, Refused):
            reasons = failure.reasons
        elif isinstance(failure, Unavailable):
            reasons = (unavailable(failure),)
        else:
            log.error("request_failed", trace_id=trace_id, exc_info=failure)
            reasons = (CRASHED,)
        return reply_to(Answer("denied", reasons=reasons), self._gateway.policy.pack)
