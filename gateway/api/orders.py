"""Reading orders and positions."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from gateway.api.access import Anyone, ClosedQuery, Parts, client_in_view
from gateway.api.events import OrderEvents
from gateway.api.views import OrderView, PositionsView, ShownState
from gateway.approvals.held import HeldOrder
from gateway.book.rows import Order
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
    state: ShownState | None = None
    symbol: str | None = None
    limit: Annotated[int, Field(ge=1, le=1_000)] = 100
    cursor: Annotated[str | None, Field(pattern=r"^\d{13}-\w+$", description="The last page's `next`.")] = (
        None
    )

    def admits(self, state: str, symbol: str) -> bool:
        return self.state in (None, state) and self.symbol in (None, symbol)


class OrderPage(BaseModel):
    items: list[OrderView]
    next: str | None


@router.get("/v1/orders")
async def list_orders(gateway: Parts, origin: Anyone, query: Annotated[OrdersQuery, Query()]) -> OrderPage:
    """The trading day's orders, newest first, with those that were held and those placed outside Pehra."""
    book = await _fresh_book(gateway, client_in_view(gateway, origin, query.client_id))
    held, now_ms = await _unsent_today(gateway, book), gateway.clock.now_ms()
    unsent = {each.order_id: each for each in held if each.speaks_for(book.orders.get(each.order_id))}
    matching: list[tuple[int, str, Order | OrderView]] = [
        (order.created_at_ms, order_id, order)
        for order_id, order in book.orders.items()
        if order_id not in unsent and query.admits(order.state, order.ticket.symbol)
    ]
    for order_id, each in unsent.items():
        if query.admits((view := OrderView.of_held(each, now_ms)).state, view.symbol):
            matching.append((each.held_at_ms, order_id, view))
    if query.cursor:
        at_ms, last_id = query.cursor.split("-")
        last = int(at_ms), last_id
        matching = [each for each in matching if each < last]
    # A book is nearly in order already, so this takes one pass.
    page = sorted(matching, reverse=True)[: query.limit]
    waiting = [each for each in held if each.state_at(now_ms) == "waiting"]
    items = [_view(order, waiting, now_ms) if isinstance(order, Order) else order for *_, order in page]
    return OrderPage(items=items, next=_place_of(*page[-1][:2]) if len(matching) > len(page) else None)


@router.get("/v1/orders/{order_id}")
async def read_order(gateway: Parts, origin: Anyone, order_id: str) -> OrderView:
    own, now_ms = origin.caller.client_id, gateway.clock.now_ms()
    book = await _fresh_book(gateway, own) if own else None
    if book and not book.has_holds and order_id in book.orders:
        return OrderView.of(book.orders[order_id])
    held = [
        each for each in await gateway.approvals.queue.of_order(order_id) if own in (None, each.client_id)
    ]
    if placed := next((each for each in held if each.hold.op == "PLACE_ORDER"), None):
        # Read after the queue, so that an order which was sent meanwhile is found.
        book = await _fresh_book(gateway, placed.client_id)
        if placed.speaks_for(book.orders.get(order_id)):
            return OrderView.of_held(placed, now_ms)
    return _view(await find_order(gateway, origin, order_id), held, now_ms)


@router.get("/v1/positions")
async def list_positions(
    gateway: Parts, origin: Anyone, query: Annotated[ClientQuery, Query()]
) -> PositionsView:
    book = await todays_book(gateway, origin, query)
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


async def todays_book(gateway: Gateway, origin: Origin, query: ClientQuery) -> LiveBook:
    book = await _fresh_book(gateway, client_in_view(gateway, origin, query.client_id))
    if book.account.day != gateway.directory.instruments.today:
        # An empty list would read as a flat account.
        raise Unavailable("broker", "the account has not been read today")
    return book


async def _fresh_book(gateway: Gateway, client_id: str) -> LiveBook:
    book = gateway.books.of(client_id)
    await gateway.books.read(book, is_call=True)
    if not gateway.reconciler.is_fresh(book):
        await gateway.reconciler.refresh(book)
    return book


async def _unsent_today(gateway: Gateway, book: LiveBook) -> list[HeldOrder]:
    if not book.has_holds:
        return []
    held = await gateway.approvals.queue.unsent_since(book.client_id, gateway.directory.today().starts_ms)
    # An order that was sent meanwhile would otherwise be in neither.
    await gateway.books.read(book)
    return held


def _view(order: Order, held: Sequence[HeldOrder], now_ms: int) -> OrderView:
    view = OrderView.of(order)
    for each in held:
        if each.order_id == order.order_id and each.hold.op == "PLACE_ORDER":
            view.approval_id = each.id
        elif each.order_id == order.order_id and each.state_at(now_ms) == "waiting":
            view.add_held_change(each)
    return view


def _place_of(at_ms: int, order_id: str) -> str:
    return f"{at_ms:013d}-{order_id}"
