"""The book as callers see it. Money is a decimal string of rupees."""

from datetime import datetime
from typing import Literal, Self, TypeAlias

from pydantic import BaseModel

from brokers.money import Money, format_money
from gateway.approvals.held import HeldOrder
from gateway.book.book import Book
from gateway.book.line import Line
from gateway.book.rows import Order, State
from gateway.book.worth import Marks
from gateway.calendar.times import date_of
from gateway.clock import from_ms

ShownState: TypeAlias = State | Literal["awaiting_approval"]


def rupees(amount: Money | None) -> str | None:
    return None if amount is None else format_money(amount)


class ChangeView(BaseModel):
    """A modify or cancel that waits for approval, or that the broker's book has not confirmed."""

    decision_id: str
    op: str
    stage: str
    quantity: int | None
    limit_price: str | None


class OrderView(BaseModel):
    order_id: str
    client_id: str
    state: ShownState
    exchange: str
    symbol: str
    side: str
    product: str
    order_type: str
    validity: str
    quantity: int
    limit_price: str | None
    trigger_price: str | None
    filled_quantity: int
    average_price: str | None
    broker_order_id: str | None
    exchange_order_id: str | None
    tag: str | None
    algo_id: str | None
    origin: str
    day: str
    created_at: datetime
    unknown_since: datetime | None
    unconfirmed_changes: list[ChangeView]
    error: dict[str, str] | None
    approval_id: str | None = None

    @classmethod
    def of(cls, order: Order) -> Self:
        ticket = order.ticket
        changes = [
            ChangeView(
                decision_id=each.id,
                op=each.op,
                stage=each.stage,
                quantity=each.ticket.quantity if each.ticket else None,
                limit_price=rupees(each.ticket.price if each.ticket else None),
            )
            for each in order.requests
            if each.op != "PLACE_ORDER"
        ]
        return cls(
            order_id=order.order_id,
            client_id=order.client_id,
            state=order.state,
            exchange=ticket.exchange,
            symbol=ticket.symbol,
            side=ticket.side,
            product=ticket.product,
            order_type=ticket.order_type,
            validity=ticket.validity,
            quantity=ticket.quantity,
            limit_price=rupees(ticket.price or None),
            trigger_price=rupees(ticket.trigger_price or None),
            filled_quantity=order.filled,
            average_price=rupees(order.filled_value // order.filled if order.filled else None),
            broker_order_id=order.broker_order_id or None,
            exchange_order_id=order.exchange_order_id or None,
            tag=order.tag or None,
            algo_id=order.algo_id or None,
            origin=order.origin,
            day=order.day,
            created_at=from_ms(order.created_at_ms),
            unknown_since=from_ms(order.unknown_since_ms) if order.state == "unknown" else None,
            unconfirmed_changes=changes,
            error={"code": order.error.code, "message": order.error.message} if order.error else None,
        )

    @classmethod
    def of_held(cls, held: HeldOrder, now_ms: int) -> Self:
        """One that has not reached the broker."""
        hold, state, reasons = held.hold, held.state_at(now_ms), held.reasons_at(now_ms)
        day, key_id = date_of(hold.at_ms).isoformat(), held.origin.caller.key_id
        row = Order(
            hold.order_id,
            hold.client_id,
            day,
            hold.ticket,
            0,
            "not_sent",
            hold.at_ms,
            "",
            held.algo_id,
            key_id,
        )
        view = cls.of(row)
        view.approval_id = held.id
        if state in ("waiting", "approved"):
            view.state = "awaiting_approval" if state == "waiting" else "pending"
        elif reasons:
            view.error = {"code": reasons[0].code, "message": " ".join(each.message for each in reasons)}
        return view

    def add_held_change(self, held: HeldOrder) -> None:
        ticket = held.hold.ticket
        self.unconfirmed_changes.append(
            ChangeView(
                decision_id=held.decision_id,
                op=held.hold.op,
                stage="awaiting_approval",
                quantity=ticket.quantity,
                limit_price=rupees(ticket.price),
            )
        )


class PositionView(BaseModel):
    exchange: str
    symbol: str
    product: str
    quantity: int
    opening_quantity: int
    holding_quantity: int
    open_buy_quantity: int
    open_sell_quantity: int
    average_price: str | None
    last_price: str | None
    exposure: str | None
    realised_pnl: str
    unrealised_pnl: str | None

    @classmethod
    def of(cls, line: Line, marks: Marks) -> Self:
        exchange, symbol, product = line.key
        last = marks.last((exchange, symbol))
        realised, unrealised = line.profit(last)
        return cls(
            exchange=exchange,
            symbol=symbol,
            product=product,
            quantity=line.net,
            opening_quantity=line.opening,
            holding_quantity=line.holding,
            open_buy_quantity=line.buys.open,
            open_sell_quantity=line.sells.open,
            average_price=rupees(line.average_price if line.position else None),
            last_price=rupees(last or None),
            exposure=rupees(line.exposure(last)),
            realised_pnl=format_money(realised),
            unrealised_pnl=rupees(unrealised if last or not line.position else None),
        )


class PositionsView(BaseModel):
    client_id: str
    day: str
    # When the broker last confirmed the book. Null, or an old time, means that it may have moved since.
    as_of: datetime | None
    items: list[PositionView]
    # The broker's names for rows that could not be read, and so may be missing from `items`.
    unread: list[str]
    exposure: str | None
    realised_pnl: str
    unrealised_pnl: str

    @classmethod
    def of(cls, book: Book, synced_at_ms: int, marks: Marks) -> Self:
        lines = (line for _, line in sorted(book.lines.items()))
        shown = (line for line in lines if line.is_active or line.holding or line.buys.filled)
        realised, unrealised = book.profit(marks)
        return cls(
            client_id=book.client_id,
            day=book.account.day,
            as_of=from_ms(synced_at_ms) if synced_at_ms > 1 else None,
            items=[PositionView.of(line, marks) for line in shown],
            unread=sorted({each.name for each in book.account.bad_rows}),
            exposure=rupees(book.exposure(marks)),
            realised_pnl=format_money(realised),
            unrealised_pnl=format_money(unrealised),
        )
