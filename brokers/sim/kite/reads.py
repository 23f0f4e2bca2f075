"""Kite's books, portfolio, margins and quotes."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import msgspec
from aiohttp import web

from brokers.sim.account import Account
from brokers.sim.engine import Engine
from brokers.sim.faults import Faults
from brokers.sim.kite import envelope
from brokers.sim.kite.margin_rows import basket_row, funds_row
from brokers.sim.kite.market_rows import quote_row
from brokers.sim.kite.order_rows import encode_order, encode_trade
from brokers.sim.kite.portfolio_rows import holding_rows, position_rows
from brokers.sim.kite.row_cache import RowCache
from brokers.sim.rules import Refused

Reader = Callable[[web.Request, str], web.Response]


class Reads:
    def __init__(self, engine: Engine, faults: Faults) -> None:
        self._engine = engine
        self._book = engine.book
        self._faults = faults
        self._rows = RowCache(engine.book)
        self._counts: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def routes(self) -> list[web.RouteDef]:
        readers: dict[str, Reader] = {
            "/orders": self._orders,
            "/orders/{order_id}": self._history,
            "/orders/{order_id}/trades": self._order_trades,
            "/trades": self._trades,
            "/portfolio/positions": self._positions,
            "/portfolio/holdings": self._holdings,
            "/user/margins": self._funds,
            "/user/margins/{segment:equity|commodity}": self._funds,
            "/quote": self._quotes,
        }
        return [
            *(web.get(path, partial(self._handle, reader)) for path, reader in readers.items()),
            web.post("/margins/basket", self._handle_basket),
            web.get("/sim/reads", self._read_counts),
        ]

    async def _read_counts(self, request: web.Request) -> web.Response:
        client = request.query.get("client")
        return envelope.json_reply(envelope.encode(self._counts.get(client, {}) if client else self._counts))

    async def _handle_basket(self, request: web.Request) -> web.Response:
        return await self._handle(partial(self._basket, await request.read()), request)

    async def _handle(self, reader: Reader, request: web.Request) -> web.Response:
        client, token = envelope.credentials(request)
        if not self._engine.is_logged_in(client, token):
            return envelope.bad_token()
        self._counts[client][request.path] += 1
        if fault := self._faults.for_read(client, request.path):
            match fault.kind:
                case "error":
                    return envelope.failure(500, "GeneralException", "The request could not be served.")
                case "html":
                    return envelope.bad_gateway()
                case "null_data":
                    return envelope.success(None)
                case "stale" if request.path == "/orders" and fault.is_second_read(client):
                    return self._previous_orders(client)
                case "wrong_instrument" if request.path == "/quote":
                    return self._quotes(request, client, mixed_up=True)
                case "hang":
                    with suppress(TimeoutError):
                        await asyncio.wait_for(fault.lifted.wait(), fault.seconds)
        return reader(request, client)

    def _orders(self, _: web.Request, client: str) -> web.Response:
        return envelope.success_from_rows(self._rows.orders(client))

    def _previous_orders(self, client: str) -> web.Response:
        histories = self._book.accounts[client].histories.values()
        previous = (history[-2] if len(history) > 1 else history[0] for history in histories)
        return envelope.success_from_rows(b",".join(map(encode_order, previous)))

    def _history(self, request: web.Request, client: str) -> web.Response:
        history = self._book.accounts[client].histories.get(request.match_info["order_id"])
        if history is None:
            return envelope.failure(400, "GeneralException", "The order was not found.")
        return envelope.success_from_rows(b",".join(map(encode_order, history)))

    def _order_trades(self, request: web.Request, client: str) -> web.Response:
        order_id = request.match_info["order_id"]
        trades = (trade for trade in self._book.accounts[client].trades if trade.order_id == order_id)
        rows = (encode_trade(trade, self._book.orders[order_id]) for trade in trades)
        return envelope.success_from_rows(b",".join(rows))

    def _trades(self, _: web.Request, client: str) -> web.Response:
        return envelope.success_from_rows(self._rows.trades(client))

    def _positions(self, _: web.Request, client: str) -> web.Response:
        return envelope.success(position_rows(self._book.accounts[client], self._book.quotes))

    def _holdings(self, _: web.Request, client: str) -> web.Response:
        return envelope.success(holding_rows(self._book.accounts[client], self._book.quotes))

    def _funds(self, request: web.Request, client: str) -> web.Response:
        row = funds_row(self._engine, client)
        return envelope.success(row if "segment" in request.match_info else {"equity": row, "commodity": row})

    def _basket(self, body: bytes, request: web.Request, client: str) -> web.Response:
        if request.content_type != "application/json":
            return envelope.failure(400, "InputException", "The basket must be sent as JSON.")
        with_positions = request.query.get("consider_positions", "").lower() == "true"
        account = self._book.accounts[client] if with_positions else Account()
        try:
            return envelope.success(basket_row(self._engine, account, body))
        except (msgspec.DecodeError, UnicodeDecodeError, Refused) as error:
            return envelope.failure(400, "InputException", str(error))

    def _quotes(self, request: web.Request, _: str, *, mixed_up: bool = False) -> web.Response:
        rows = {}
        for key in request.query.getall("i", []):
            exchange, _, symbol = key.partition(":")
            if instrument := self._book.instruments.get((exchange, symbol)):
                if mixed_up:
                    others = (each for each in self._book.instruments.values() if each is not instrument)
                    instrument = next(others, instrument)
                rows[key] = quote_row(instrument, self._book.quotes[instrument.exchange, instrument.symbol])
        return envelope.success(rows)
