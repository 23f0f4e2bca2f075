"""A GTT that was vetted as an exit, and whose position has since shrunk or gone."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from brokers.money import format_money
from gateway.book.exits import exit_gtts_beside
from gateway.book.rows import Order
from gateway.clock import Clock
from gateway.gtt.follower import EAGER_MS
from gateway.ids import new_id
from gateway.journal.records import Origin
from gateway.kills.sweeper import cancel_of
from gateway.live.books import LiveBook
from gateway.pipeline.path import OrderPath
from gateway.pipeline.proposal import THE_GATEWAY, Proposal
from gateway.reconcile.reconciler import Reconciler
from gateway.sir.gtt import GttChange
from gateway.sir.types import Provenance, Sir

STEP_SECONDS = 1.0
RETRY_MS = 30_000

_WHY = Provenance(agent_output="The position that this GTT protected has been closed or reduced.")


def outlasts_its_position(book: LiveBook, gtt: Order) -> bool:
    """If the GTTs on its side all fired, they would open a position that nothing was vetted for."""
    line, side = book.line(gtt.line_key), gtt.ticket.side
    is_guard = gtt.is_open and gtt.is_exit and bool(book.account.day)
    return is_guard and line.flow(side).in_gtts > line.closable(side) and not _may_have_fired(book, gtt)


def _may_have_fired(book: LiveBook, gtt: Order) -> bool:
    """An order on its terms has just come from outside, and the broker's list has yet to say why."""
    legs, since_ms = {leg[:2] for leg in gtt.ticket.legs}, book.synced_at_ms - EAGER_MS
    return any(
        each.created_at_ms > since_ms and each.line_key == gtt.line_key and each.ticket.terms[:2] in legs
        for each in book.orders.values()
        if each.origin == "outside" and not each.is_gtt
    )


def oversized(book: LiveBook) -> Iterator[tuple[Order, int]]:
    """Each with the quantity that is left for it. The oldest is served first.

    Only today's own fills are proof enough to take from a stop: a list of holdings can be late or short.
    """
    for gtt in book.gtts.values():
        if gtt.state != "working" or gtt.is_being_cancelled or not outlasts_its_position(book, gtt):
            continue
        line, side = book.line(gtt.line_key), gtt.ticket.side
        if line.disputed or gtt.line_key[:2] in book.account.withheld or not line.flow(side).traded_value:
            continue
        if not line.closable(side):
            yield gtt, 0
        elif not gtt.requests and (room := _room_for(book, gtt)) < gtt.ticket.quantity:
            yield gtt, room


def _room_for(book: LiveBook, gtt: Order) -> int:
    closable = book.line(gtt.line_key).closable(gtt.ticket.side)
    if not _was_traded_outside(book, gtt):
        return max(closable - _ahead_of(book, gtt), 0)
    # A sale made before the day's first read can be taken from a holding twice, and too large a one cannot go short.
    return gtt.ticket.quantity if gtt.ticket.product == "CNC" else closable


def _was_traded_outside(book: LiveBook, gtt: Order) -> bool:
    """That may be another GTT's order, and then both it and that GTT still count."""
    return any(
        (each.line_key, each.ticket.side) == (gtt.line_key, gtt.ticket.side)
        for each in book.orders.values()
        if each.origin == "outside" and each.filled
    )


def _ahead_of(book: LiveBook, gtt: Order) -> int:
    return sum(
        each.latest_ticket.quantity
        for each in exit_gtts_beside(book, gtt)
        if (each.created_at_ms, each.order_id) < (gtt.created_at_ms, gtt.order_id)
        and not each.is_being_cancelled
    )


def _cut_to(gtt: Order, room: int) -> Sir:
    if not room:
        return cancel_of(gtt).model_copy(update={"provenance": _WHY})
    legs = [
        {
            "quantity": min(size, room),
            "limit_price": format_money(price),
            "trigger_price": format_money(trigger),
        }
        for size, price, trigger in gtt.ticket.legs
    ]
    return GttChange.model_validate({"legs": legs, "provenance": _WHY}).modifying(gtt.order_id)


@dataclass(frozen=True)
class Trimmer:
    """An exit skips limits, mandates and approval, so what outlasts its position must not be left to open one."""

    reconciler: Reconciler
    path: OrderPath
    clock: Clock
    _tried_ms: dict[tuple[str, int], int] = field(default_factory=dict)

    async def step(self) -> None:
        now_ms = self.clock.now_ms()
        for cut in [cut for cut, at_ms in self._tried_ms.items() if now_ms - at_ms > RETRY_MS]:
            del self._tried_ms[cut]
        for book in self.reconciler.owned_books():
            while book.gtts and (found := self._next_in(book)):
                gtt, room = found
                self._tried_ms[gtt.order_id, room] = now_ms
                origin = Origin(THE_GATEWAY, "", new_id())
                await self.path.submit(Proposal.of(origin, book.client_id, _cut_to(gtt, room)))

    def _next_in(self, book: LiveBook) -> tuple[Order, int] | None:
        untried = ((gtt, room) for gtt, room in oversized(book) if (gtt.order_id, room) not in self._tried_ms)
        return next(untried, None)
