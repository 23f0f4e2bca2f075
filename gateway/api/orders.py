"""Reading orders and positions."""

from typing import Annotated

from fastapi import APIRouter, Header, Query, Request
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from gateway.api.access import Anyone, ClosedQuery, Parts, client_in_view
from gateway.api.events import OrderEvents
from gateway.api.views import OrderView, PositionsView
from gateway.book.rows import Order, State
from gateway.errors import Unavailable
from gateway.journal.history import recorded_order
from gateway.journal.records import Origin
from gateway.live.books import LiveBook
from gateway.refusals import NOT_FOUND, Refused
from gateway.wiring import Gateway

router = APIRouter(tags=["orders"])


class ClientQuery(ClosedQuery):
    client_id: Annotated[str | None, Field(description="Needed with a staff token.")] = None


class OrdersQuery(ClientQuery):
    state: State | None = None
    symbol: str | None = None
    limit: Annotated[int, Field(ge=1, le=1_000)] = 100
    cursor: Annotated[str | None, Field(pattern=r"^\d{13}-\w+$", description="The last page's `next`.")] = (
        None
    )


class OrderPage(BaseModel):
    items: list[OrderView]
    next: str | None


@router.get("/v1/orders")
async def list_orders(gateway: Parts, origin: Anyone, query: Annotated[OrdersQuery, Query()]) -> OrderPage:
    """The trading day's orders, newest first, with those placed outside Pehra."""
    book = await _fresh_book(gateway, client_in_view(gateway, origin, query.client_id))
    matching = [
        order
        for order in book.orders.values()
        if query.state in (None, order.state)
        and query.symbol in (None, order.ticket.symbol)
        and (query.cursor is None or _place_of(order) < query.cursor)
    ]
    page = sorted(matching, key=_place_of, reverse=True)[: query.limit]
    more = len(matching) > len(page)
    return OrderPage(items=list(map(OrderView.of, page)), next=_place_of(page[-1]) if more else None)


@router.get("/v1/orders/{order_id}")
async def read_order(gateway: Parts, origin: Anyone, order_id: str) -> OrderView:
    return OrderView.of(await find_order(gateway, origin, order_id))


@router.get("/v1/positions")
async def list_positions(
    gateway: Parts, origin: Anyone, query: Annotated[ClientQuery, Query()]
) -> PositionsView:
    book = await _fresh_book(gateway, client_in_view(gateway, origin, query.client_id))
    if book.account.day != gateway.directory.instruments.today:
        # An empty list would read as a flat account.
        raise Unavailable("broker", "the account has not been read today")
    return PositionsView.of(book, book.synced_at_ms, gateway.marks)


@router.get(
    "/v1/events", response_class=StreamingResponse, responses={200: {"content": {"text/event-stream": {}}}}
)
async def stream_events(
    request: Request,
    gateway: Parts,
    origin: Anyone,
    query: Annotated[ClientQuery, Query()],
    last_event_id: Annotated[str, Header(pattern=r"^(\d{1,18}-\d{1,18})?$")] = "",
) -> StreamingResponse:
    """Server-sent events, each the whole present state of an order that changed. Resume with Last-Event-ID."""
    book = await _fresh_book(gateway, client_in_view(gateway, origin, query.client_id))
    token = request.headers["authorization"].partition(" ")[2].strip().encode()
    events = OrderEvents(gateway, book, token, last_event_id)
    return StreamingResponse(
        events.stream(), media_type="text/event-stream", headers={"Cache-Control": "no-store"}
    )


async def find_order(gateway: Gateway, origin: Origin, order_id: str) -> Order:
    own = origin.caller.client_id
    holders = (book.client_id for book in gateway.books.cached.values() if order_id in book.orders)
    client_id = own or next(holders, None)
    order = (await _fresh_book(gateway, client_id)).orders.get(order_id) if client_id else None
    if order is None and (order := await recorded_order(gateway.archive, order_id)) and client_id is None:
        order = (await _fresh_book(gateway, order.client_id)).orders.get(order_id, order)
    if order is None or own not in (None, order.client_id):
        raise Refused(NOT_FOUND.because("No order that this token may see has this ID."))
    return order


async def _fresh_book(gateway: Gateway, client_id: str) -> LiveBook:
    book = gateway.books.of(client_id)
    await gateway.books.read(book, is_call=True)
    if not gateway.reconciler.is_fresh(book):
        await gateway.reconciler.refresh(book)
    return book


def _place_of(order: Order) -> str:
    return f"{order.created_at_ms:013d}-{order.order_id}"
