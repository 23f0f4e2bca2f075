"""Everything that waits for a person."""

from collections.abc import Awaitable
from typing import TypeVar

from fastapi import Request, Response

from gateway.api import approvals, desk
from gateway.api.access import Parts, Person
from gateway.console.forms import pages_under
from gateway.console.pages import page
from gateway.errors import Unavailable

ROWS_MAX = 100

Value = TypeVar("Value")

router = pages_under("/queues")


@router.get("")
async def list_queues(request: Request, gateway: Parts, origin: Person) -> Response:
    held = await approvals.list_approvals(gateway, origin, approvals.ApprovalsQuery(limit=ROWS_MAX))
    if origin.caller.client_id:
        return page(request, "queues/list.html", held=held)
    return page(
        request,
        "queues/list.html",
        held=held,
        sign_offs=await gateway.clients.sign_offs.page("pending", None, ROWS_MAX),
        attention=await _unless_down(desk.list_attention(gateway, origin)),
        rows_max=ROWS_MAX,
    )


async def _unless_down(reading: Awaitable[Value]) -> Value | None:
    try:
        return await reading
    except Unavailable:
        return None
