"""Groww's books and margins."""

from collections.abc import AsyncIterator, Container, Mapping, Sequence
from datetime import datetime
from functools import partial
from urllib.parse import quote

from msgspec import Raw, Struct
from msgspec.json import Decoder

from brokers.allowance import Allowance
from brokers.books import unseen_orders
from brokers.groww.asking import Asker
from brokers.groww.closes import Closes
from brokers.groww.errors import Success, error_from
from brokers.groww.gtts import GttRow, list_filters
from brokers.groww.prices import Prices
from brokers.groww.rows import FundsRow, HoldingRow, MarginRow, OrderRow, PositionRow, TradeRow
from brokers.groww.terms import ORDER_EXCHANGES, SEGMENTS, order_fields, segment_of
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
from brokers.numbers import json_of
from brokers.replies import UNREADABLE, Name, asking, margin_in, reading, secrets_of
from brokers.sieve import Naming, Sieve
from brokers.zone import IST

# Groww allows 20 a second and 500 a minute, between all of these reads. These come to 18 and 480.
READS_IN_HAND = 120
READ_GAP_SECONDS = 1 / 6
READS_PER_SECOND = 18
ORDERS_PER_PAGE = 100
ROWS_PER_PAGE = 50
PASSES_MAX = 3
# Each costs two calls, during which the order book is not read.
ORDERS_PER_TRADE_READ = 20

_NAMING = Naming("trading_symbol", "groww_order_id")


class _OrderId(Struct):
    groww_order_id: Name


class _OrderPage(Struct, rename={"rows": "order_list"}):
    rows: list[Raw]


class _TradePage(Struct, rename={"rows": "trade_list"}):
    rows: list[TradeRow]


class _GttPage(Struct, rename={"rows": "orders"}):
    rows: list[GttRow]


class _Positions(Struct):
    positions: list[Raw]


class _Holdings(Struct):
    holdings: list[Raw]


_ORDER_PAGE = Decoder(Success[_OrderPage])
_ORDER_ID = Decoder(_OrderId)
_ORDER = Decoder(OrderRow)
_POSITION = Decoder(PositionRow)
_HOLDING = Decoder(HoldingRow)
_TRADE_PAGE = Decoder(Success[_TradePage])
_GTT_PAGE = Decoder(Success[_GttPage])
_POSITIONS = Decoder(Success[_Positions])
_HOLDINGS = Decoder(Success[_Holdings])
_FUNDS = Decoder(Success[FundsRow])
_MARGIN = Decoder(Success[MarginRow])


class GrowwReader:
    def __init__(self, line: Line) -> None:
        self._line = line
        self._listings = line.listings
        asker = Asker(line, Allowance(READS_IN_HAND, READ_GAP_SECONDS, READS_PER_SECOND))
        self._ask, self._every_row = asker.ask, asker.every_row
        self._prices = Prices(line)
        self._closes = Closes(self._prices)
        self._trades_asked_up_to: dict[str, str] = {}

    async def orders(self, login: Login, skip: Container[int] = ()) -> list[OrderReport]:
        reports = []
        sieve = Sieve(_NAMING, self._listings, login)
        with reading("order book", secrets_of(login)):
            for segment in SEGMENTS:
                rows = await self._order_rows(login, segment)
                reports += unseen_orders(rows, skip, partial(sieve.one, partial(self._order_in, segment)))
        return sieve.whole(reports)

    async def trades(self, login: Login, filled: Mapping[str, Exchange]) -> list[Trade]:
        """Of many orders, each call takes the next few in turn, and gives all the trades of those."""
        last = self._trades_asked_up_to.get(login.client_id, "")
        served = (order_id for order_id, exchange in filled.items() if exchange in ORDER_EXCHANGES)
        trades: dict[tuple[str, str], Trade] = {}
        with reading("trades", secrets_of(login)):
            for order_id in sorted(served, key=lambda each: (each <= last, each))[:ORDERS_PER_TRADE_READ]:
                self._trades_asked_up_to[login.client_id] = order_id
                path = f"/order/trades/{quote(order_id, safe='')}"
                query = {"segment": segment_of(filled[order_id]), "page_size": ROWS_PER_PAGE}
                for row in await self._every_row(login, path, query, _TRADE_PAGE):
                    trades[row.groww_order_id, row.groww_trade_id] = row.canonical()
        return list(trades.values())

    async def positions(self, login: Login) -> list[Position]:
        found = []
        sieve = Sieve(_NAMING, self._listings, login)
        with reading("positions", secrets_of(login)):
            for segment in SEGMENTS:
                reply = await self._ask(login, "/positions/user", {"segment": segment}, _POSITIONS)
                found += sieve.each(partial(self._position_in, segment), reply.positions)
        return sieve.whole(await self._closes.for_positions(login, found))

    async def holdings(self, login: Login) -> list[Holding]:
        reply = await self._ask(login, "/holdings/user", {}, _HOLDINGS)
        sieve = Sieve(_NAMING, self._listings, login)
        with reading("holdings", secrets_of(login)):
            held = sieve.each(lambda row: _HOLDING.decode(row).canonical(self._listings), reply.holdings)
        return sieve.whole(await self._closes.for_holdings(login, held))

    async def quotes(self, login: Login, keys: Sequence[InstrumentKey]) -> list[Quote]:
        return await self._prices.quotes(login, keys)

    async def funds(self, login: Login) -> Funds:
        row = await self._ask(login, "/margins/detail/user", {}, _FUNDS)
        with reading("funds", secrets_of(login)):
            return row.canonical()

    async def margin(self, login: Login, *tickets: Ticket) -> Money:
        """Only derivatives can share a basket, so the rest are added to it one by one."""
        with asking():
            together = [each for each in tickets if segment_of(each.exchange) == "FNO"]
        baskets = [together, *([each] for each in tickets if each not in together)]
        return sum([await self._basket_margin(login, basket) for basket in baskets if basket])

    async def _basket_margin(self, login: Login, tickets: list[Ticket]) -> Money:
        with asking():
            query = {"segment": segment_of(tickets[0].exchange)}
            basket = json_of([order_fields(self._listings, ticket) for ticket in tickets])
        row = await self._ask(login, "/margins/detail/orders", query, _MARGIN, basket)
        with reading("margin", secrets_of(login)):
            return margin_in(row.total_requirement)

    async def gtts(self, login: Login) -> list[GttReport]:
        reports = {}
        with reading("GTTs", secrets_of(login)):
            for segment in SEGMENTS:
                for wanted in list_filters(datetime.now(IST).date()):
                    query = {"segment": segment, **wanted, "page_size": ROWS_PER_PAGE}
                    for row in await self._every_row(login, "/order-advance/list", query, _GTT_PAGE):
                        reports[row.smart_order_id] = row.canonical(self._listings, segment)
        return list(reports.values())

    async def master(self, login: Login) -> bytes:
        # It is public and on another host, which has no need of the token.
        return await self._line.read(login.egress, Call("GET", "", address="master"), (), error_from)

    async def updates(self, login: Login) -> AsyncIterator[OrderReport | None]:
        nothing: tuple[OrderReport, ...] = ()
        for report in nothing:
            yield report

    async def _order_rows(self, login: Login, segment: str) -> list[Raw]:
        """A row seen twice shows that the list moved between pages, which can hide another, so it is read again."""
        rows: dict[str | bytes, Raw] = {}
        query = {"segment": segment, "page_size": ORDERS_PER_PAGE}
        for _ in range(PASSES_MAX):
            listed = await self._every_row(login, "/order/list", query, _ORDER_PAGE)
            distinct = {_identity_of(row): row for row in listed}
            rows |= distinct
            if len(distinct) == len(listed):
                break
        return list(rows.values())

    def _order_in(self, segment: str, row: Raw) -> OrderReport:
        return _ORDER.decode(row).canonical(self._listings, segment)

    def _position_in(self, segment: str, row: Raw) -> Position:
        return _POSITION.decode(row).canonical(self._listings, segment)


def _identity_of(row: Raw) -> str | bytes:
    try:
        return _ORDER_ID.decode(row).groww_order_id
    except UNREADABLE:
        return bytes(row)
