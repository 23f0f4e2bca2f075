"""The firm's readiness and its day so far. It is the page to open in an outage, so it waits for no store."""

import asyncio
from functools import partial

from fastapi import Request, Response
from markupsafe import Markup

from gateway.api.access import Parts, StaffInOutage
from gateway.console.forms import pages_under
from gateway.console.pages import page, templates
from gateway.overview.board import board_of
from gateway.wiring import Gateway

router = pages_under("/today")


@router.get("")
async def today(request: Request, gateway: Parts, _: StaffInOutage) -> Response:
    cards = await gateway.console.today.drawn.get(partial(_draw_cards, gateway))
    return page(request, "today/page.html", cards=Markup(cards))  # noqa: S704 - A template has escaped it.


async def _draw_cards(gateway: Gateway) -> str:
    """They are drawn once for all staff, so they are given nothing about the caller."""
    parts = gateway.console.today
    flow, accounts, waiting = await asyncio.gather(
        parts.flow.get(), parts.accounts.get(), parts.waiting.get()
    )
    return templates.get_template("today/cards.html").render(
        board=board_of(gateway, accounts),
        flow=flow,
        accounts=accounts,
        waiting=waiting,
    )
