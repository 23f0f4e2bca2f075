"""What needs a person, and the routes by which staff put it right."""

from datetime import datetime
from typing import Self

from fastapi import APIRouter
from pydantic import BaseModel

from brokers.model import Exchange
from gateway.alerts.attention import Findings, findings_in
from gateway.api.access import Parts, Risk, Staff, StatedReason, client_in_view
from gateway.api.orders import find_order
from gateway.api.views import OrderView, PositionView
from gateway.clock import from_ms
from gateway.reconcile.desk import Ending
from gateway.sir.types import Closed

router = APIRouter(tags=["risk desk"])


class LineRef(BaseModel):
    client_id: str
    exchange: str
    symbol: str
    product: str


class MismatchView(LineRef):
    book_quantity: int
    broker_quantity: int
    since: datetime


class UnreadRow(BaseModel):
    client_id: str
    source: str
    name: str
    cause: str
    withholds_exits: bool


class Attention(BaseModel):
    unknown_orders: list[OrderView]
    mismatches: list[MismatchView]
    unmapped_positions: list[LineRef]
    unread_rows: list[UnreadRow]
    expired_broker_sessions: list[str]

    @classmethod
    def of(cls, found: Findings) -> Self:
        mismatches = [
            MismatchView(
                **_line_ref(client_id, each.line_key).model_dump(),
                book_quantity=each.book_quantity,
                broker_quantity=each.broker_quantity,
                since=from_ms(each.since_ms),
            )
            for client_id, each in found.mismatches
        ]
        return cls(
            unknown_orders=list(map(OrderView.of, found.unknown_orders)),
            mismatches=mismatches,
            unmapped_positions=[_line_ref(*each) for each in found.unmapped],
            unread_rows=[
                UnreadRow(
                    client_id=client_id,
                    source=each.source,
                    name=each.name,
                    cause=each.cause,
                    withholds_exits=bool(each.withholds),
                )
                for client_id, each in found.unread
            ],
            expired_broker_sessions=found.without_session,
        )


class UnknownResolution(Closed):
    state: Ending = "not_sent"
    reason: StatedReason


class MismatchResolution(Closed):
    exchange: Exchange
    symbol: str
    product: str
    broker_quantity: int
    reason: StatedReason


class Acceptance(Closed):
    reason: StatedReason


@router.get("/v1/attention")
async def list_attention(gateway: Parts, _: Staff) -> Attention:
    """Orders unknown for too long, positions that disagree with the broker's, and dead broker sessions."""
    return Attention.of(findings_in(await gateway.reconciler.watched_books(), gateway.reporter))


@router.post("/v1/orders/{order_id}/resolution")
async def resolve_unknown(gateway: Parts, origin: Risk, order_id: str, asked: UnknownResolution) -> OrderView:
    """End an unknown order after checking at the broker. This releases its exposure."""
    book = gateway.books.of((await find_order(gateway, origin, order_id)).client_id)
    return OrderView.of(await gateway.desk.resolve_unknown(origin, book, order_id, asked.state, asked.reason))


@router.post("/v1/clients/{client_id}/mismatch-resolution")
async def resolve_mismatch(
    gateway: Parts, origin: Risk, client_id: str, asked: MismatchResolution
) -> PositionView:
    """Take the broker's figure for a position, as after a conversion from one product to another."""
    book = await gateway.books.current(client_in_view(gateway, origin, client_id))
    key = asked.exchange, asked.symbol, asked.product
    await gateway.desk.accept_position(origin, book, key, asked.broker_quantity, asked.reason)
    return PositionView.of(book.line(key), gateway.marks)


@router.post("/v1/journal/accepted-loss")
async def accept_journal_loss(gateway: Parts, origin: Risk, asked: Acceptance) -> dict[str, bool]:
    """Go on trading although journal records are gone for good. The decision is the new journal's first."""
    await gateway.journal_watch.accept_loss(origin, asked.reason)
    return {"accepted": True}


def _line_ref(client_id: str, key: tuple[str, str, str]) -> LineRef:
    return LineRef(client_id=client_id, exchange=key[0], symbol=key[1], product=key[2])
