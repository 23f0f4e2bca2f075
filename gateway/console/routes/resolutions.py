"""Settling what Pehra and the broker cannot agree on by themselves."""

from typing import Annotated

from fastapi import Form, Query, Request, Response

from brokers.model import Exchange
from gateway.api import desk
from gateway.api.access import Parts, Risk, Staff, client_in_view
from gateway.api.orders import find_order
from gateway.api.views import OrderView
from gateway.console.forms import ConsoleForm, Reasoned, pages_under
from gateway.console.pages import done, page
from gateway.console.words import link
from gateway.reconcile.desk import Ending

router = pages_under("/queues")


class OrderEnding(Reasoned):
    state: Ending


class Line(ConsoleForm):
    exchange: Exchange
    symbol: str
    product: str


class BrokersFigure(Line, Reasoned):
    broker_quantity: int


@router.get("/unknowns/{order_id}")
async def show_unknown(request: Request, gateway: Parts, origin: Staff, order_id: str) -> Response:
    order = await find_order(gateway, origin, order_id)
    return page(request, "queues/unknown.html", order=OrderView.of(order), has_lapsed=order.lapsed)


@router.post("/unknowns/{order_id}")
async def resolve_unknown(
    request: Request, gateway: Parts, origin: Risk, order_id: str, asked: Annotated[OrderEnding, Form()]
) -> Response:
    await desk.resolve_unknown(gateway, origin, order_id, desk.UnknownResolution(**asked.model_dump()))
    return done(
        request, link("queues"), "The order is resolved, and no longer counts against its client's limits."
    )


@router.get("/mismatches/{client_id}")
async def show_mismatch(
    request: Request, gateway: Parts, origin: Staff, client_id: str, line: Annotated[Line, Query()]
) -> Response:
    book = await gateway.books.current(client_in_view(gateway, origin, client_id))
    key = line.exchange, line.symbol, line.product
    found = next((each for each in book.account.mismatches if each.line_key == key), None)
    return page(request, "queues/mismatch.html", client_id=client_id, line=line, mismatch=found)


@router.post("/mismatches/{client_id}")
async def resolve_mismatch(
    request: Request, gateway: Parts, origin: Risk, client_id: str, asked: Annotated[BrokersFigure, Form()]
) -> Response:
    await desk.resolve_mismatch(gateway, origin, client_id, desk.MismatchResolution(**asked.model_dump()))
    return done(request, link("queues"), "Pehra now goes by the broker's position.")
