"""How far a kill's cancels have got, and what staff must do by hand."""

from collections.abc import Iterable
from dataclasses import dataclass

from pydantic import BaseModel

from brokers.money import format_money
from gateway.book.rows import Order
from gateway.brokerage.health import BrokerHealth
from gateway.clock import Clock
from gateway.directory.directory import Directory
from gateway.errors import Unavailable
from gateway.health import Health
from gateway.kills.reach import fates, is_covered
from gateway.live.books import Books, LiveBook
from gateway.reconcile.reconciler import Reconciler
from killswitch.switch import Kill


class OrderRef(BaseModel):
    client_id: str
    order_id: str
    broker_order_id: str | None
    # What to look for at the broker when there is no order number.
    tag: str | None
    exchange: str
    symbol: str
    side: str
    quantity: int
    filled_quantity: int
    limit_price: str
    state: str
    cancel_sent: bool
    # Then it is among the broker's GTTs, and not in its order book.
    is_gtt: bool

    @classmethod
    def of(cls, order: Order) -> "OrderRef":
        return cls(
            client_id=order.client_id,
            order_id=order.order_id,
            broker_order_id=order.broker_order_id or None,
            tag=order.tag or None,
            exchange=order.ticket.exchange,
            symbol=order.ticket.symbol,
            side=order.ticket.side,
            quantity=order.ticket.quantity,
            filled_quantity=order.filled,
            limit_price=format_money(order.ticket.price),
            state=order.state,
            cancel_sent=any(request.op == "CANCEL_ORDER" for request in order.requests),
            is_gtt=order.is_gtt,
        )


class Obstacles(BaseModel):
    can_be_sent: bool
    problems: list[str]
    cancel_by_hand: list[OrderRef]


class Progress(Obstacles):
    # The broker has confirmed the end of every order that the kill has to cancel.
    done: bool
    waiting: list[OrderRef]
    confirmed: list[OrderRef]
    protective_exits_kept: list[OrderRef]
    outside_orders_kept: list[OrderRef]


@dataclass(frozen=True)
class Reporter:
    books: Books
    reconciler: Reconciler
    directory: Directory
    health: Health
    brokers: BrokerHealth
    clock: Clock

    def obstacle(self, book: LiveBook) -> str | None:
        """Why a cancel for this account would be denied. A failing broker is not such a reason: it is tried."""
        return next(iter(self.shared_problems()), None) or self.session_problem(book)

    async def obstacles(self, kill: Kill, unconfirmed: Iterable[str]) -> Obstacles:
        """Quick while nothing is wrong, since it is part of acknowledging a kill."""
        slow = [f"{part}: it did not confirm the kill in time" for part in unconfirmed if part != "postgres"]
        problems = self.shared_problems() or slow
        if problems or self.brokers.has_doubts():
            return self._obstacles(kill, (await self._books_under(kill))[0], problems)
        return self._obstacles(kill, filter(self.session_problem, self._cached_under(kill)), [])

    async def progress(self, kill: Kill) -> Progress:
        books, are_current = await self._books_under(kill)
        by_fate: dict[str, list[OrderRef]] = {"cancel": [], "protective": [], "outside": []}
        for book in books:
            for order, fate in fates(kill, book, self.directory.instruments):
                by_fate[fate].append(OrderRef.of(order))
        swept = (order for book in books for order in book.orders.values() if self._was_swept(order, kill))
        return Progress(
            **dict(self._obstacles(kill, books, self.shared_problems())),
            done=are_current and not by_fate["cancel"],
            waiting=by_fate["cancel"],
            confirmed=[OrderRef.of(order) for order in swept if not order.is_open],
            protective_exits_kept=by_fate["protective"],
            outside_orders_kept=by_fate["outside"],
        )

    def _was_swept(self, order: Order, kill: Kill) -> bool:
        """Where kills overlap, either may be the one that sends a cancel."""
        return (
            bool(order.swept_by)
            and order.swept_by not in self.directory.lifted_kills
            and is_covered(order, kill)
        )

    def _obstacles(self, kill: Kill, books: Iterable[LiveBook], problems: list[str]) -> Obstacles:
        for_all = bool(problems)
        by_hand: list[OrderRef] = []
        for book in books:
            own_problem, doubt = self.session_problem(book), self.brokers.doubt_for(book.client_id)
            if doubt and f"broker: {doubt}" not in problems:
                problems = [*problems, f"broker: {doubt}"]
            if for_all or own_problem or doubt:
                stuck = [
                    order for order, fate in fates(kill, book, self.directory.instruments) if fate == "cancel"
                ]
                by_hand += map(OrderRef.of, stuck)
                problems = [*problems, own_problem] if stuck and own_problem else problems
        return Obstacles(can_be_sent=not problems, problems=problems, cancel_by_hand=by_hand)

    async def _books_under(self, kill: Kill) -> tuple[list[LiveBook], bool]:
        """Without Redis, this process's own copies are the best that there is."""
        try:
            if kill.scope == "client":
                await self.books.current(kill.target)
            else:
                watched = {book.client_id for book in await self.reconciler.watched_books()}
                # Another process may have seen an order end and let its account go, since this copy was read.
                for book in self._cached_under(kill):
                    if book.unfinished and book.client_id not in watched:
                        await self.books.read(book)
        except Unavailable:
            return self._cached_under(kill), False
        return self._cached_under(kill), True

    def _cached_under(self, kill: Kill) -> list[LiveBook]:
        return [self.books.of(kill.target)] if kill.scope == "client" else list(self.books.cached.values())

    def shared_problems(self) -> list[str]:
        problems = self.health.problems()
        return [f"{part}: {problems[part]}" for part in ("redis", "journal", "policy") if part in problems]

    def session_problem(self, book: LiveBook) -> str | None:
        session = self.directory.session_of(book.client_id, self.clock.now_ms())
        is_usable = session and session.id != book.account.dead_login
        return None if is_usable else f"{book.client_id} has no working broker session"
