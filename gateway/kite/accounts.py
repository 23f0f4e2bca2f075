"""One client's account as the front reads it: from Pehra's book where that can say, and else from the broker."""

from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from brokers.errors import BrokerError
from brokers.interfaces import BrokerReader
from brokers.model import Funds, Holding, Login, Ticket, Trade
from brokers.money import Money
from gateway.approvals.held import HeldOrder
from gateway.book.rows import Order, State
from gateway.errors import Unavailable
from gateway.kite.numbers import Numbers, number_of
from gateway.kite.shared_reads import SharedRead
from gateway.live.books import LiveBook
from gateway.reconcile.unread import sifted

if TYPE_CHECKING:
    from gateway.wiring.core import Core

HOUR_SECONDS = 3_600
# Stands in a held order's `error` while it waits, since the book has no state for that.
WAITING = BrokerError("NOT_PERMITTED", "It waits for a person's approval at Pehra.")


class _HeldSir(Struct):
    provenance: dict[str, str] = {}


class Account:
    def __init__(self, core: "Core", client_id: str) -> None:
        self.book = core.books.of(client_id)
        self._core = core
        self._numbers = Numbers(self.book)
        self._catching_up = SharedRead[None](0.25, HOUR_SECONDS)
        self._funds = SharedRead[Funds](0.5, 2)
        self._holdings = SharedRead[list[Holding]](1, 60)
        self._trades = SharedRead[list[Trade]](1, HOUR_SECONDS)
        self._margins = SharedRead[Money](0.25, 2, has_one_question=False)

    async def current(self) -> LiveBook:
        """With the effects of every write so far, as far as the broker shows them. Raises if it is stale."""
        core, book = self._core, self.book
        await core.books.read(book, is_call=True)
        if not (core.reconciler.is_fresh(book) or await core.reconciler.is_fresh_but_for_bad_rows(book)):
            await core.reconciler.refresh(book)
        if book.unfinished:
            await self._catching_up.get(
                (book.generation, book.requests_sent, self._awaited()), self._catch_up
            )
        if book.account.dead_login:
            raise Unavailable("broker", "it has refused the account's login, which has to be renewed")
        age_ms = core.clock.now_ms() - book.synced_at_ms
        is_stale = book.account.day != core.directory.instruments.today or age_ms > core.settings.book_age_ms
        # One bad row must not hide the other positions from a program that would close them.
        if is_stale and not await core.reconciler.is_fresh_but_for_bad_rows(book):
            raise Unavailable("broker", "the account has not been read lately")
        return book

    async def held(self) -> dict[str, Order]:
        """Today's orders that wait for a person, or ended so, in the form of the book's rows."""
        core, book = self._core, self.book
        if not book.has_holds:
            return {}
        queue = core.path.holder.states.queue
        found = await queue.unsent_since(book.client_id, core.directory.today().starts_ms)
        # An order that was sent meanwhile would otherwise be in neither.
        await core.books.read(book)
        speaking = (each for each in found if each.speaks_for(book.orders.get(each.order_id)))
        return {each.order_id: _row_of(each, core.clock.now_ms()) for each in speaking}

    async def find(self, number: str) -> Order | None:
        """It needs no fresh book, so that a cancel does not either."""
        if (order := self._in_book(number)) and order.state != "not_sent":
            return order
        await self._core.books.read(self.book, is_call=True)
        held = (await self.held()).items()
        named = (order for order_id, order in held if number in (order_id, number_of(order_id)))
        return next(named, None) or self._in_book(number)

    async def funds(self) -> Funds:
        await self.current()
        reader, login = self._reader()
        return await self._funds.get((login, self.book.edition), lambda: reader.funds(login))

    async def holdings(self) -> list[Holding]:
        reader, login = self._reader()

        async def readable() -> list[Holding]:
            return list((await sifted(reader.holdings(login))).rows)

        return await self._holdings.get((login, self.book.account.day), readable)

    async def trades(self) -> list[Trade]:
        filled = [order for order in self.book.orders.values() if order.filled and not order.lapsed]
        if not filled:
            return []
        (reader, login), quantity = self._reader(), sum(order.filled for order in filled)
        where = {order.broker_order_id: order.ticket.exchange for order in filled}
        for _ in range(2):
            trades = await self._trades.get(
                (login, self.book.account.day, quantity), lambda: reader.trades(login, where)
            )
            if sum(trade.quantity for trade in trades) >= quantity:
                return trades
            self._trades.forget()
        raise Unavailable("broker", "its trade book is behind its order book")

    async def margin(self, *tickets: Ticket) -> Money:
        reader, login = self._reader()
        return await self._margins.get((tickets, self.book.edition), lambda: reader.margin(login, *tickets))

    def _in_book(self, number: str) -> Order | None:
        return self.book.orders.get(self._numbers.order_id_of(number) or "")

    def _awaited(self) -> int:
        """A read that was made while a request was still out says nothing of its effect."""
        return sum(each.stage == "open" for order in self.book.unfinished.values() for each in order.requests)

    async def _catch_up(self) -> None:
        await self._core.reconciler.catch_up(self.book.client_id)
        await self._core.books.read(self.book)

    def _reader(self) -> tuple[BrokerReader, Login]:
        session = self._core.directory.session_of(self.book.client_id, self._core.clock.now_ms())
        if session is None:
            raise Unavailable("broker", "the account has no login there")
        return self._core.brokers[session.login.broker].reader, session.login


class Accounts:
    def __init__(self, core: "Core") -> None:
        self._core = core
        self._known: dict[str, Account] = {}

    def of(self, client_id: str) -> Account:
        if client_id not in self._known:
            self._known[client_id] = Account(self._core, client_id)
        return self._known[client_id]


def _row_of(held: HeldOrder, now_ms: int) -> Order:
    hold, ending = held.hold, held.state_at(now_ms)
    state: State = "cancelled" if ending == "withdrawn" else "not_sent"
    why = " ".join(f"{each.code}: {each.message}" for each in held.reasons_at(now_ms))
    error = BrokerError("NOT_PERMITTED", why) if why else None
    if ending in ("waiting", "approved"):
        state, error = "pending", WAITING
    return Order(
        *(hold.order_id, hold.client_id, "", hold.ticket, 0, state, hold.at_ms),
        algo_id=held.algo_id,
        at_market=hold.at_market,
        error=error,
        strategy_id=msgspec.json.decode(held.sir, type=_HeldSir).provenance.get("strategy_id", ""),
    )
