"""Everything that waits for a person."""

from fastapi import Request, Response

from gateway.alerts.attention import Findings, findings_in
from gateway.api import approvals, desk
from gateway.api.access import Parts, Person
from gateway.console.forms import pages_under
from gateway.console.pages import page
from gateway.errors import Unavailable
from gateway.wiring import Gateway

ROWS_MAX = 100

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
        attention=await _attention(gateway),
        rows_max=ROWS_MAX,
    )


async def _attention(gateway: Gateway) -> desk.Attention | None:
    async def find() -> Findings:
        return findings_in(await gateway.reconciler.watched_books(), gateway.reporter)

    try:
        found = await gateway.console.findings.get(find)
    except Unavailable:
        return None
    # While Redis is being rebuilt the books look empty, which must not pass for all being well.
    return None if "redis" in gateway.health.problems() else desk.Attention.of(found)
