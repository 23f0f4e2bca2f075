"""Kite's books, quotes, margins and pushed order updates."""

from collections.abc import AsyncIterator, Container, Mapping, Sequence
from functools import partial
from typing import Literal
from urllib.parse import urlencode

import msgspec
from msgspec import Raw
from msgspec.json import Decoder

from brokers.books import sound_quotes, unseen_orders
from brokers.gtt import GttReport
from brokers.kite import gtt
from brokers.kite.errors import Success, error_from
from brokers.kite.margins import BasketRow, FundsRow, basket_of
from brokers.kite.quotes import QuoteRow
from brokers.kite.rows import HoldingRow, OrderRow, PositionRow, Positions, TradeRow
from brokers.kite.terms import headers_for
from brokers.line import Call, Line
from brokers.model import (
    Exchange,
    Funds,
    Holding,
    InstrumentKey,
    Login,
    OrderReport,
    Position,
    Quote,
    Ticket,
    Trade,
)
from brokers.money import Money
from brokers.pacing import Pacer
from brokers.replies import UNREADABLE, asking, reading, secrets_of
from brokers.sieve import Naming, Sieve

# Kite allows ten; the rest is a margin for jitter.
READS_PER_SECOND = 8

_NAMING = Naming("tradingsymbol", "order_id")


class _Push(msgspec.Struct):
    type: Literal["order"]
    data: OrderRow


_ORDER_BOOK = Decoder(Success[list[Raw]])
_ORDER = Decoder(OrderRow)
_POSITION = Decoder(PositionRow)
_HOLDING = Decoder(HoldingRow)
_TRADES = Decoder(Success[list[TradeRow]])
_POSITIONS = Decoder(Success[Positions])
_HOLDINGS = Decoder(Success[list[Raw]])
_QUOTES = Decoder(Success[dict[str, Raw]])
_QUOTE = Decoder(QuoteRow)
_FUNDS = Decoder(Success[FundsRow])
_BASKET = Decoder(Success[BasketRow])
_GTTS = Decoder(Success[list[gtt.GttRow]])
_PUSH = Decoder(_Push)


class KiteReader:
    def __init__(self, line: Line) -> None:
        self._line = line
        self._listings = line.listings
        self._book_pacer = Pacer(READS_PER_SECOND, 1)
        self._quote_pacer = Pacer(1, line.quote_gap_seconds)

    async def orders(self, login: Login, skip: Container[int] = ()) -> list[OrderReport]:
        body = await self._ask(login, "/orders")
        sieve = Sieve(_NAMING, self._listings, login)
        with reading("order book", secrets_of(login)):
            rows = _ORDER_BOOK.decode(body).data
            return sieve.whole(unseen_orders(rows, skip, partial(sieve.one, self._order_in)))

    async def trades(self, login: Login, filled: Mapping[str, Exchange]) -> list[Trade]:
        body = await self._ask(login, "/trades")
        with reading("trade book", secrets_of(login)):
            return [row.canonical(self._listings) for row in _TRADES.decode(body).data]

    async def positions(self, login: Login) -> list[Position]:
        body = await self._ask(login, "/portfolio/positions")
        sieve = Sieve(_NAMING, self._listings, login)
        with reading("positions", secrets_of(login)):
            return sieve.whole(sieve.each(self._position_in, _POSITIONS.decode(body).data.net))

    async def holdings(self, login: Login) -> list[Holding]:
        body = await self._ask(login, "/portfolio/holdings")
        sieve = Sieve(_NAMING, self._listings, login)
        with reading("holdings", secrets_of(login)):
            rows = _HOLDINGS.decode(body).data
            return sieve.whole(sieve.each(lambda row: _HOLDING.decode(row).canonical(), rows))

    async def quotes(self, login: Login, keys: Sequence[InstrumentKey]) -> list[Quote]:
        asked = {":".join(key): key for key in keys}
        body = await self._ask(login, "/quote", [("i", name) for name in asked])
        with reading("quotes", secrets_of(login)):
            rows = _QUOTES.decode(body).data
        return sound_quotes(
            asked.keys() & rows.keys(),
            lambda name: _QUOTE.decode(rows[name]).canonical(self._listings, asked[name]),
        )

    async def funds(self, login: Login) -> Funds:
        body = await self._ask(login, "/user/margins")
        with reading("funds", secrets_of(login)):
            return _FUNDS.decode(body).data.canonical()

    async def margin(self, login: Login, *tickets: Ticket) -> Money:
        with asking():
            basket = basket_of(self._listings, tickets)
        body = await self._ask(login, "/margins/basket", [("consider_positions", "true")], basket)
        with reading("margin", secrets_of(login)):
            return _BASKET.decode(body).data.canonical(tickets)

    async def gtts(self, login: Login) -> list[GttReport]:
        body = await self._ask(login, gtt.PATH)
        with reading("GTT list", secrets_of(login)):
            return [row.canonical(self._listings) for row in _GTTS.decode(body).data]

    async def master(self, login: Login) -> bytes:
        return await self._ask(login, "/instruments")

    async def updates(self, login: Login) -> AsyncIterator[OrderReport | None]:
        query = urlencode({"api_key": login.api_key, "access_token": login.access_token})
        async for text in self._line.texts(login.egress, Call("GET", f"?{query}", address="stream")):
            yield None if text is None else self._pushed(text)

    def _pushed(self, text: str) -> OrderReport | None:
        try:
            return _PUSH.decode(text).data.canonical(self._listings)
        except UNREADABLE:
            return None

    def _order_in(self, row: Raw) -> OrderReport:
        return _ORDER.decode(row).canonical(self._listings)

    def _position_in(self, row: Raw) -> Position:
        return _POSITION.decode(row).canonical(self._listings)

    async def _ask(
        self, login: Login, path: str, query: Sequence[tuple[str, str]] = (), json: str = ""
    ) -> bytes:
        method, headers = "GET", headers_for(login)
        if json:
            method, headers["Content-Type"] = "POST", "application/json"
        pacer = self._quote_pacer if path == "/quote" else self._book_pacer
        await pacer.wait_for_turn(login.client_id)
        call = Call(method, f"{path}?{urlencode(query)}" if query else path, headers, json)
        return await self._line.read(login.egress, call, secrets_of(login), error_from)
