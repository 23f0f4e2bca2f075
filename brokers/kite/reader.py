"""Kite's books, quotes, margins and pushed order updates."""

from collections.abc import AsyncIterator, Container, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Generic, Literal, TypeVar

import aiohttp
import msgspec
from msgspec import Raw
from msgspec.json import Decoder

from brokers.errors import BrokerError, ReadFailed
from brokers.http import read_body
from brokers.kite.connection import KiteConnection, headers_for, without_credentials
from brokers.kite.errors import error_from
from brokers.kite.margins import BasketRow, FundsRow, basket_of
from brokers.kite.rows import HoldingRow, OrderRow, Positions, QuoteRow, TradeRow
from brokers.model import Funds, Holding, InstrumentKey, Login, OrderReport, Position, Quote, Ticket, Trade
from brokers.money import Money
from brokers.pacing import Pacer

# Kite allows ten; the rest is a margin for jitter.
READS_PER_SECOND = 8
# Quotes have a limit of their own, one a second.
QUOTE_GAP_SECONDS = 1.1
STREAM_SILENCE_SECONDS_MAX = 30

Data = TypeVar("Data")
_UNREADABLE = (msgspec.DecodeError, ValueError, ArithmeticError, RecursionError)


class _Success(msgspec.Struct, Generic[Data]):
    status: Literal["success"]
    data: Data


class _Push(msgspec.Struct):
    type: Literal["order"]
    data: OrderRow


_ORDER_BOOK = Decoder(_Success[list[Raw]])
_ORDER = Decoder(OrderRow)
_TRADES = Decoder(_Success[list[TradeRow]])
_POSITIONS = Decoder(_Success[Positions])
_HOLDINGS = Decoder(_Success[list[HoldingRow]])
_QUOTES = Decoder(_Success[dict[str, Raw]])
_QUOTE = Decoder(QuoteRow)
_FUNDS = Decoder(_Success[FundsRow])
_BASKET = Decoder(_Success[BasketRow])
_PUSH = Decoder(_Push)


class KiteReader:
    quotes_per_read = 500

    def __init__(self, connection: KiteConnection, quote_gap_seconds: float = QUOTE_GAP_SECONDS) -> None:
        self._connection = connection
        self._book_pacer = Pacer(READS_PER_SECOND, 1)
        self._quote_pacer = Pacer(1, quote_gap_seconds)

    async def orders(self, login: Login, skip: Container[int] = ()) -> list[OrderReport]:
        body = await self._ask(login, "/orders")
        with _reading("order book", login):
            rows = ((hash(bytes(raw)), raw) for raw in _ORDER_BOOK.decode(body).data)
            return [
                _ORDER.decode(raw).canonical(self._connection, digest)
                for digest, raw in rows
                if digest not in skip
            ]

    async def trades(self, login: Login) -> list[Trade]:
        body = await self._ask(login, "/trades")
        with _reading("trade book", login):
            return [row.canonical(self._connection) for row in _TRADES.decode(body).data]

    async def positions(self, login: Login) -> list[Position]:
        body = await self._ask(login, "/portfolio/positions")
        with _reading("positions", login):
            return [row.canonical(self._connection) for row in _POSITIONS.decode(body).data.net]

    async def holdings(self, login: Login) -> list[Holding]:
        body = await self._ask(login, "/portfolio/holdings")
        with _reading("holdings", login):
            return [row.canonical() for row in _HOLDINGS.decode(body).data]

    async def quotes(self, login: Login, keys: Sequence[InstrumentKey]) -> list[Quote]:
        asked = {":".join(key): key for key in keys}
        body = await self._ask(login, "/quote", [("i", name) for name in asked])
        with _reading("quotes", login):
            rows = _QUOTES.decode(body).data
        quotes = []
        for name in asked.keys() & rows.keys():
            # One bad row leaves that price to go stale, without taking the others with it.
            with suppress(*_UNREADABLE):
                quotes.append(_QUOTE.decode(rows[name]).canonical(self._connection, asked[name]))
        return quotes

    async def funds(self, login: Login) -> Funds:
        body = await self._ask(login, "/user/margins")
        with _reading("funds", login):
            return _FUNDS.decode(body).data.canonical()

    async def margin(self, login: Login, ticket: Ticket) -> Money:
        try:
            basket = basket_of(self._connection, ticket)
        except ValueError as error:
            raise ReadFailed(BrokerError("INVALID_ORDER", str(error))) from None
        body = await self._ask(login, "/margins/basket", [("consider_positions", "true")], basket)
        with _reading("margin", login):
            return _BASKET.decode(body).data.canonical(ticket)

    async def updates(self, login: Login) -> AsyncIterator[OrderReport | None]:
        # Errors are dropped whole: their text holds the address, and the address holds the token.
        with suppress(aiohttp.ClientError, OSError):
            async with self._connection.session.ws_connect(
                self._connection.stream_url,
                params={"api_key": login.api_key, "access_token": login.access_token},
                timeout=aiohttp.ClientWSTimeout(ws_receive=STREAM_SILENCE_SECONDS_MAX, ws_close=1),
            ) as socket:
                yield None
                async for message in socket:
                    if message.type is aiohttp.WSMsgType.TEXT:
                        yield self._pushed(message.data)

    def _pushed(self, text: str) -> OrderReport | None:
        try:
            return _PUSH.decode(text).data.canonical(self._connection, 0)
        except _UNREADABLE:
            return None

    async def _ask(
        self, login: Login, path: str, query: Sequence[tuple[str, str]] = (), json: bytes | None = None
    ) -> bytes:
        method, headers = "GET", headers_for(login)
        if json is not None:
            method, headers["Content-Type"] = "POST", "application/json"
        pacer = self._quote_pacer if path == "/quote" else self._book_pacer
        await pacer.wait_for_turn(login.client_id)
        try:
            async with self._connection.session.request(
                method,
                self._connection.url + path,
                params=query,
                data=json,
                headers=headers,
                allow_redirects=False,
            ) as response:
                body = await read_body(response)
        except (aiohttp.ClientError, OSError, ValueError) as error:
            message = f"{method} {path} failed ({type(error).__name__})"
            raise ReadFailed(BrokerError("NETWORK", message)) from None
        if response.status != 200:
            reply = without_credentials(body.decode(errors="replace"), login)
            raise ReadFailed(error_from(response.status, reply))
        return body


@contextmanager
def _reading(what: str, login: Login) -> Iterator[None]:
    try:
        yield
    except _UNREADABLE as error:
        message = without_credentials(f"the broker's {what} could not be read: {error}", login)[:300]
        raise ReadFailed(BrokerError("UNKNOWN_OUTCOME", message)) from None
