"""Angel's books, quotes, margins and pushed order updates."""

from collections import defaultdict
from collections.abc import AsyncIterator, Container, Mapping, Sequence
from datetime import datetime
from functools import partial

from msgspec import Raw, Struct
from msgspec.json import Decoder

from brokers.abilities import Rate
from brokers.angel.envelope import answer_in, error_from
from brokers.angel.gtt import RuleRow
from brokers.angel.holdings import HoldingRow, opening_holdings, taken_by
from brokers.angel.margins import BasketRow, FundsRow, basket_of
from brokers.angel.quotes import Fetched, QuoteRow
from brokers.angel.rows import OrderRow, PositionRow, TradeRow
from brokers.angel.terms import call_to
from brokers.books import every_page, sound_quotes, unseen_orders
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
from brokers.pacing import Pacer
from brokers.replies import UNREADABLE, asking, reading, secrets_of
from brokers.sieve import Naming, Sieve
from brokers.zone import IST

PING_SECONDS = 10
RULES_PER_PAGE = 10
# Angel's second, with a margin for jitter.
SPAN_SECONDS = 1.1
_QUOTAS = Rate(500, 60), Rate(5_000, 3_600)

_ORDERS_PATH = "order/v1/getOrderBook"
_TRADES_PATH = "order/v1/getTradeBook"
_POSITIONS_PATH = "order/v1/getPosition"
_HOLDINGS_PATH = "portfolio/v1/getHolding"
_FUNDS_PATH = "user/v1/getRMS"
_MARGIN_PATH = "margin/v1/batch"
_QUOTES_PATH = "market/v1/quote"
_RULES_PATH = "gtt/v1/ruleList"

_NAMING = Naming("tradingsymbol", "orderid")


class _Push(Struct, rename="camel"):
    order_data: OrderRow


# An empty book is a success that holds null.
_ROWS: Decoder[list[Raw] | None] = Decoder(list[Raw] | None)
_TRADES: Decoder[list[TradeRow] | None] = Decoder(list[TradeRow] | None)
_RULES: Decoder[list[RuleRow] | None] = Decoder(list[RuleRow] | None)
_ORDER = Decoder(OrderRow)
_TRADE = Decoder(TradeRow)
_POSITION = Decoder(PositionRow)
_HOLDING = Decoder(HoldingRow)
_QUOTES = Decoder(Fetched)
_QUOTE = Decoder(QuoteRow)
_FUNDS = Decoder(FundsRow)
_BASKET = Decoder(BasketRow)
_PUSH = Decoder(_Push)


class AngelReader:
    def __init__(self, line: Line) -> None:
        self._line = line
        self._listings = line.listings
        books = _ORDERS_PATH, _TRADES_PATH, _POSITIONS_PATH, _HOLDINGS_PATH
        self._pacers = {path: Pacer(1, SPAN_SECONDS) for path in books} | {
            _FUNDS_PATH: Pacer(2, SPAN_SECONDS),
            _MARGIN_PATH: Pacer(10, SPAN_SECONDS, *_QUOTAS),
            _RULES_PATH: Pacer(10, SPAN_SECONDS, *_QUOTAS),
            # At its true gap this keeps within the longer limits too.
            _QUOTES_PATH: Pacer(1, line.quote_gap_seconds),
        }

    async def orders(self, login: Login, skip: Container[int] = ()) -> list[OrderReport]:
        data = await self._ask(login, _ORDERS_PATH)
        sieve = Sieve(_NAMING, self._listings, login)
        with reading("order book", secrets_of(login)):
            rows = _ROWS.decode(data) or ()
            return sieve.whole(unseen_orders(rows, skip, partial(sieve.one, self._order_in)))

    async def trades(self, login: Login, filled: Mapping[str, Exchange]) -> list[Trade]:
        data = await self._ask(login, _TRADES_PATH)
        # The book is today's, and its rows give only the time of day.
        today = datetime.now(IST).date()
        with reading("trade book", secrets_of(login)):
            return [row.canonical(self._listings, today) for row in _TRADES.decode(data) or ()]

    async def positions(self, login: Login) -> list[Position]:
        data = await self._ask(login, _POSITIONS_PATH)
        sieve = Sieve(_NAMING, self._listings, login)
        with reading("positions", secrets_of(login)):
            return sieve.whole(sieve.each(self._position_in, _ROWS.decode(data)))

    async def holdings(self, login: Login) -> list[Holding]:
        # In this order a sale between the two reads understates the holding, which is the safe way to be wrong.
        trades = await self._ask(login, _TRADES_PATH)
        held = await self._ask(login, _HOLDINGS_PATH)
        sieve = Sieve(_NAMING, self._listings, login)
        with reading("holdings", secrets_of(login)):
            left = sieve.each(
                lambda row: _HOLDING.decode(row).what_is_left(self._listings), _ROWS.decode(held)
            )
            taken = sieve.each(lambda row: taken_by(self._listings, _TRADE.decode(row)), _ROWS.decode(trades))
        return sieve.whole(opening_holdings(left, taken))

    async def quotes(self, login: Login, keys: Sequence[InstrumentKey]) -> list[Quote]:
        listings = filter(None, map(self._listings.of, keys))
        asked: dict[tuple[str, str], InstrumentKey]
        asked = {(each.key[0], each.token): each.key for each in listings if each.token}
        if not asked:
            return []
        tokens = defaultdict(list)
        for exchange, token in asked:
            tokens[exchange].append(token)
        data = await self._ask(login, _QUOTES_PATH, {"mode": "FULL", "exchangeTokens": tokens})
        with reading("quotes", secrets_of(login)):
            rows = _QUOTES.decode(data).fetched
        return sound_quotes(rows, lambda row: _QUOTE.decode(row).canonical(asked))

    async def funds(self, login: Login) -> Funds:
        data = await self._ask(login, _FUNDS_PATH)
        with reading("funds", secrets_of(login)):
            return _FUNDS.decode(data).canonical()

    async def margin(self, login: Login, *tickets: Ticket) -> Money:
        with asking():
            basket = basket_of(self._listings, tickets)
        data = await self._ask(login, _MARGIN_PATH, basket)
        with reading("margin", secrets_of(login)):
            return _BASKET.decode(data).canonical(tickets)

    async def gtts(self, login: Login) -> list[GttReport]:
        reports = await every_page(partial(self._rules_on, login), 1, RULES_PER_PAGE)
        # A rule made during the read pushes another onto the next page too.
        return list({report.gtt_id: report for report in reports}.values())

    async def master(self, login: Login) -> bytes:
        return await self._line.read(login.egress, Call("GET", "", address="master"), (), error_from)

    async def updates(self, login: Login) -> AsyncIterator[OrderReport | None]:
        call = Call("GET", "", {"Authorization": f"Bearer {login.access_token}"}, address="updates")
        async for text in self._line.texts(login.egress, call, PING_SECONDS):
            if text != "pong":
                yield None if text is None else self._pushed(text)

    def _pushed(self, text: str) -> OrderReport | None:
        try:
            return _PUSH.decode(text).order_data.canonical(self._listings)
        except UNREADABLE:
            return None

    async def _rules_on(self, login: Login, page: int) -> list[GttReport]:
        data = await self._ask(
            login, _RULES_PATH, {"status": ["FORALL"], "page": page, "count": RULES_PER_PAGE}
        )
        with reading("GTT list", secrets_of(login)):
            return [row.canonical(self._listings) for row in _RULES.decode(data) or ()]

    def _order_in(self, row: Raw) -> OrderReport:
        return _ORDER.decode(row).canonical(self._listings)

    def _position_in(self, row: Raw) -> Position:
        return _POSITION.decode(row).canonical(self._listings)

    async def _ask(self, login: Login, path: str, body: Mapping[str, object] | None = None) -> Raw:
        await self._pacers[path].wait_for_turn(login.client_id)
        secrets = secrets_of(login)
        reply = await self._line.read(login.egress, call_to(path, login, body), secrets, error_from)
        return answer_in(reply, secrets)
