"""Upstox's books, quotes, margins and pushed order updates."""

from collections.abc import AsyncIterator, Container, Mapping, Sequence
from functools import partial
from typing import Literal
from urllib.parse import quote

from msgspec import Raw
from msgspec.json import Decoder

from brokers.allowance import Allowance
from brokers.books import sound_quotes, unseen_orders
from brokers.gtt import GttReport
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
from brokers.numbers import json_of, rupees_of
from brokers.pacing import Pacer
from brokers.replies import UNREADABLE, asking, margin_in, reading, secrets_of
from brokers.sieve import Naming, Sieve
from brokers.upstox.errors import Success, error_from
from brokers.upstox.gtts import GttRow
from brokers.upstox.quotes import QuoteRow
from brokers.upstox.rows import FundsRow, HoldingRow, MarginRow, OrderRow, PositionRow, TradeRow
from brokers.upstox.terms import headers_for, order_terms

# For each user and path, Upstox allows 50 a second, 500 a minute and 2,000 in 30 minutes.
# These come to at most 40, 210 and 1,950.
READS_IN_HAND = 150
READ_GAP_SECONDS = 1
READS_PER_SECOND = 40
PING_SECONDS = 10

_NAMING = Naming("instrument_token", "order_id", is_token=True)


class _Push(OrderRow, kw_only=True):
    update_type: Literal["order"]


# An empty book can be null.
_ORDER_BOOK = Decoder(Success[list[Raw] | None])
_ORDER = Decoder(OrderRow)
_POSITION = Decoder(PositionRow)
_HOLDING = Decoder(HoldingRow)
_TRADES = Decoder(Success[list[TradeRow] | None])
_POSITIONS = Decoder(Success[list[Raw] | None])
_HOLDINGS = Decoder(Success[list[Raw] | None])
_GTTS = Decoder(Success[list[GttRow] | None])
_QUOTES = Decoder(Success[dict[str, Raw]])
_QUOTE = Decoder(QuoteRow)
_FUNDS = Decoder(Success[FundsRow])
_MARGIN = Decoder(Success[MarginRow])
_PUSH = Decoder(_Push)


class UpstoxReader:
    def __init__(self, line: Line) -> None:
        self._line = line
        self._listings = line.listings
        self._allowance = Allowance(READS_IN_HAND, READ_GAP_SECONDS, READS_PER_SECOND)
        self._quote_pacer = Pacer(1, line.quote_gap_seconds)

    async def orders(self, login: Login, skip: Container[int] = ()) -> list[OrderReport]:
        body = await self._ask(login, "/v2/order/retrieve-all")
        sieve = Sieve(_NAMING, self._listings, login)
        with reading("order book", secrets_of(login)):
            rows = _ORDER_BOOK.decode(body).data or ()
            return sieve.whole(unseen_orders(rows, skip, partial(sieve.one, self._order_in)))

    async def trades(self, login: Login, filled: Mapping[str, Exchange]) -> list[Trade]:
        body = await self._ask(login, "/v2/order/trades/get-trades-for-day")
        with reading("trade book", secrets_of(login)):
            return [row.canonical(self._listings) for row in _TRADES.decode(body).data or ()]

    async def positions(self, login: Login) -> list[Position]:
        body = await self._ask(login, "/v2/portfolio/short-term-positions")
        sieve = Sieve(_NAMING, self._listings, login)
        with reading("positions", secrets_of(login)):
            return sieve.whole(sieve.each(self._position_in, _POSITIONS.decode(body).data))

    async def holdings(self, login: Login) -> list[Holding]:
        body = await self._ask(login, "/v2/portfolio/long-term-holdings")
        sieve = Sieve(_NAMING, self._listings, login)
        with reading("holdings", secrets_of(login)):
            rows = _HOLDINGS.decode(body).data
            return sieve.whole(sieve.each(lambda row: _HOLDING.decode(row).canonical(self._listings), rows))

    async def gtts(self, login: Login) -> list[GttReport]:
        body = await self._ask(login, "/v3/order/gtt")
        with reading("GTTs", secrets_of(login)):
            return [row.canonical(self._listings) for row in _GTTS.decode(body).data or ()]

    async def quotes(self, login: Login, keys: Sequence[InstrumentKey]) -> list[Quote]:
        asked = {each.token: each for each in map(self._listings.of, keys) if each and each.token}
        if not asked:
            return []
        await self._quote_pacer.wait_for_turn(login.client_id)
        path = f"/v2/market-quote/quotes?instrument_key={quote(','.join(asked), safe=',')}"
        body = await self._read(login, Call("GET", path, headers_for(login)))
        with reading("quotes", secrets_of(login)):
            # They are keyed by name, not by the key that was sent.
            rows = _QUOTES.decode(body).data.values()
        return sound_quotes(rows, lambda row: _QUOTE.decode(row).canonical(asked))

    async def funds(self, login: Login) -> Funds:
        body = await self._ask(login, "/v2/user/get-funds-and-margin")
        with reading("funds", secrets_of(login)):
            return _FUNDS.decode(body).data.canonical()

    async def margin(self, login: Login, *tickets: Ticket) -> Money:
        with asking():
            basket = json_of({"instruments": list(map(self._margin_order, tickets))})
        body = await self._ask(login, "/v2/charges/margin", basket)
        with reading("margin", secrets_of(login)):
            return margin_in(_MARGIN.decode(body).data.final_margin)

    def _margin_order(self, ticket: Ticket) -> dict[str, object]:
        key = ticket.exchange, ticket.symbol
        token, product, quantity = order_terms(self._listings, key, ticket.product, ticket.quantity)
        return {
            "instrument_key": token,
            "transaction_type": ticket.side,
            "product": product,
            "quantity": quantity,
            "price": rupees_of(ticket.price),
        }

    async def master(self, login: Login) -> bytes:
        # It is public and on another host, which has no need of the token.
        return await self._read(login, Call("GET", "", address="master"))

    async def updates(self, login: Login) -> AsyncIterator[OrderReport | None]:
        headers = headers_for(login) | {"Accept": "*/*"}
        call = Call("GET", "?update_types=order", headers, address="updates")
        async for text in self._line.texts(login.egress, call, PING_SECONDS):
            try:
                report = None if text is None else _PUSH.decode(text).canonical(self._listings)
            except UNREADABLE:
                report = None
            yield report

    def _order_in(self, row: Raw) -> OrderReport:
        return _ORDER.decode(row).canonical(self._listings)

    def _position_in(self, row: Raw) -> Position:
        return _POSITION.decode(row).canonical(self._listings)

    async def _ask(self, login: Login, path: str, body: str = "") -> bytes:
        await self._allowance.take(f"{login.client_id} {path}")
        return await self._read(login, Call("POST" if body else "GET", path, headers_for(login), body))

    async def _read(self, login: Login, call: Call) -> bytes:
        return await self._line.read(login.egress, call, secrets_of(login), error_from)
