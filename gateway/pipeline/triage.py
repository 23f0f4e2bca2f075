"""A cheap guess at what a request is for. It sets the request's place in line, and policy still judges it."""

from dataclasses import dataclass, field
from enum import IntEnum

from brokers.model import Side
from gateway.book.line import Line
from gateway.live.books import Books, LiveBook
from gateway.market.quotes import Quotes
from gateway.pipeline.proposal import Proposal
from gateway.reconcile.reconciler import Reconciler
from gateway.sir.types import ModifyArgs, PlaceArgs

REREAD_SECONDS = 1.0


class Urgency(IntEnum):
    """The most urgent comes first. Each has a line of its own, so a flood of one kind holds up none above it."""

    # A kill's cancels, a square-off, a strategy's stop or target, and what a person approved or cancelled.
    DUTY = 0
    CANCEL = 1
    EXIT = 2
    # It names no open order that this process knows of, but another may have only just placed it.
    STRAY_CANCEL = 3
    NEW = 4


@dataclass(frozen=True)
class Triage:
    books: Books
    quotes: Quotes
    reconciler: Reconciler
    reread_at: dict[str, float] = field(default_factory=dict)

    def guess(self, proposal: Proposal) -> Urgency:
        if _is_duty(proposal):
            return Urgency.DUTY
        book, args = self.books.of(proposal.client_id), proposal.sir.args
        if isinstance(args, PlaceArgs):
            line = book.lines.get((args.exchange, args.symbol, args.product))
            closes = line is not None and self._may_close(book, line, args.side, args.quantity)
        elif isinstance(args, ModifyArgs):
            closes = self._changes_an_exit(book, args)
        else:
            return Urgency.CANCEL if args.order_id in book.unfinished else Urgency.STRAY_CANCEL
        return Urgency.EXIT if closes else Urgency.NEW

    async def guess_afresh(self, proposal: Proposal, now: float) -> Urgency:
        """Before a refusal. Only the process that reconciles an account hears of its fills unasked."""
        client_id = proposal.client_id
        if client_id in self.reconciler.watches or now < self.reread_at.get(client_id, 0):
            return Urgency.NEW
        self.reread_at[client_id] = now + REREAD_SECONDS
        await self.books.current(client_id)
        return self.guess(proposal)

    def _changes_an_exit(self, book: LiveBook, args: ModifyArgs) -> bool:
        order = book.unfinished.get(args.order_id)
        if order is None:
            return False
        unfilled = (args.quantity or order.ticket.quantity) - order.filled
        return self._may_close(book, book.line(order.line_key), order.ticket.side, unfilled)

    def _may_close(self, book: LiveBook, line: Line, side: Side, quantity: int) -> bool:
        """It errs towards yes: an open exit may be on its way out, and an entry's fill may be unread."""
        position = line.closable(side) + self._filling(book, line, side)
        return max(quantity, line.flow(side).open) <= position

    def _filling(self, book: LiveBook, line: Line, side: Side) -> int:
        """The open quantity on the other side, if some of it is priced to have filled."""
        exchange, symbol, _ = line.key
        entering = line.flow("BUY" if side == "SELL" else "SELL").open
        tick = self.quotes.ticks.get((exchange, symbol))
        if entering and tick and (price := book.resting.best_against(exchange, symbol, side)):
            return entering if (price >= tick.last if side == "SELL" else price <= tick.last) else 0
        return 0


def _is_duty(proposal: Proposal) -> bool:
    """No request's body can set any of these."""
    is_by_a_person = proposal.square_off or proposal.staff_cancel or proposal.grant is not None
    return is_by_a_person or proposal.closes_only or proposal.origin.caller.role == "system"
