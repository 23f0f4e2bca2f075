"""Approving or refusing one held order."""

from typing import Annotated

from fastapi import Form, Request, Response

from gateway.api.access import OwnerOrRisk, Parts, Person
from gateway.api.approvals import Digest
from gateway.console.forms import ConsoleForm, Reasoned, pages_under
from gateway.console.pages import done, go_to, page
from gateway.console.words import link

router = pages_under("/queues/approvals")


class Consent(ConsoleForm):
    # Of the request that the page showed.
    fingerprint: Digest


@router.get("/{approval_id}")
async def show(request: Request, gateway: Parts, origin: Person, approval_id: str) -> Response:
    return page(request, "queues/held.html", held=await gateway.approvals.desk.show(origin, approval_id))


@router.post("/{approval_id}/approve")
async def approve(
    request: Request, gateway: Parts, origin: OwnerOrRisk, approval_id: str, asked: Annotated[Consent, Form()]
) -> Response:
    """No notice says that it worked. The page itself says whether the fresh decision sent it."""
    await gateway.approvals.desk.approve(origin, approval_id, "", asked.fingerprint)
    return go_to(request, link("queues", "approvals", approval_id))


@router.post("/{approval_id}/refuse")
async def refuse(
    request: Request,
    gateway: Parts,
    origin: OwnerOrRisk,
    approval_id: str,
    asked: Annotated[Reasoned, Form()],
) -> Response:
    await gateway.approvals.desk.refuse(origin, approval_id, asked.reason)
    return done(request, link("queues"), "The order is refused, and its agent is told why.")
