"""Held orders, and the mandates of keys."""

from typing import Annotated, Any, Literal

import msgspec
from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from gateway.api.access import (
    Agent,
    Anyone,
    ClosedQuery,
    OwnerOrManager,
    OwnerOrRisk,
    Parts,
    StatedReason,
    client_in_view,
)
from gateway.approvals.held import ApprovalState
from gateway.approvals.views import ApprovalView
from gateway.mandates.desk import MandateView
from gateway.mandates.mandate import Mandate
from gateway.sir.types import Closed

router = APIRouter(tags=["approvals"])

Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]


class ApprovalsQuery(ClosedQuery):
    client_id: str | None = None
    state: ApprovalState | Literal["all"] = "waiting"
    limit: Annotated[int, Field(ge=1, le=200)] = 100
    cursor: Annotated[Digest | None, Field(description="The last page's `next`.")] = None


class ApprovalPage(BaseModel):
    items: list[ApprovalView]
    next: str | None


class Consent(Closed):
    fingerprint: Annotated[Digest | None, Field(description="If given, it must be the held request's.")] = (
        None
    )
    reason: StatedReason | None = None


class Grounds(Closed):
    reason: StatedReason


class Approved(ApprovalView):
    answer: Annotated[
        dict[str, Any] | None, Field(description="The fresh decision's, as POST /v1/orders would give it.")
    ]


class MandateChange(Closed):
    mandate: Mandate
    reason: StatedReason


@router.get("/v1/approvals")
async def list_approvals(
    gateway: Parts, origin: Anyone, query: Annotated[ApprovalsQuery, Query()]
) -> ApprovalPage:
    """Newest first. Staff see every client's unless they name one."""
    is_narrow = query.client_id or origin.caller.client_id
    client_id = client_in_view(gateway, origin, query.client_id) if is_narrow else None
    state = None if query.state == "all" else query.state
    found = await gateway.approvals.desk.page(client_id, state, query.cursor, query.limit + 1)
    items = found[: query.limit]
    return ApprovalPage(items=items, next=items[-1].id if len(found) > len(items) else None)


@router.get("/v1/approvals/{approval_id}")
async def read_approval(gateway: Parts, origin: Anyone, approval_id: str) -> ApprovalView:
    return await gateway.approvals.desk.show(origin, approval_id)


@router.post("/v1/approvals/{approval_id}/approve")
async def approve(
    gateway: Parts, origin: OwnerOrRisk, approval_id: str, asked: Consent | None = None
) -> Approved:
    """It is then decided again on fresh facts, so read `state` to learn whether it was sent."""
    asked = asked or Consent()
    view, answer = await gateway.approvals.desk.approve(
        origin, approval_id, asked.reason or "", asked.fingerprint
    )
    return Approved(**dict(view), answer=msgspec.to_builtins(answer))


@router.post("/v1/approvals/{approval_id}/refuse")
async def refuse(gateway: Parts, origin: OwnerOrRisk, approval_id: str, asked: Grounds) -> ApprovalView:
    """The proposer is told the reason."""
    return await gateway.approvals.desk.refuse(origin, approval_id, asked.reason)


@router.post("/v1/approvals/{approval_id}/withdraw")
async def withdraw(gateway: Parts, origin: Agent, approval_id: str) -> ApprovalView:
    """Takes back a held order or modify. CANCEL_ORDER does the same for an order."""
    return await gateway.approvals.desk.withdraw(origin, approval_id)


@router.get("/v1/mandate", tags=["mandates"])
async def read_own_mandate(gateway: Parts, origin: Agent) -> MandateView:
    return await gateway.approvals.mandates.read(origin, origin.caller.key_id)


@router.get("/v1/mandates/{key_id}", tags=["mandates"])
async def read_mandate(gateway: Parts, origin: Anyone, key_id: str) -> MandateView:
    """An agent may read only its own."""
    return await gateway.approvals.mandates.read(origin, key_id)


@router.put("/v1/mandates/{key_id}", tags=["mandates"])
async def set_mandate(
    gateway: Parts, origin: OwnerOrManager, key_id: str, asked: MandateChange
) -> MandateView:
    """Replaces the whole mandate."""
    return await gateway.approvals.mandates.change(origin, key_id, asked.mandate, asked.reason)


@router.delete("/v1/mandates/{key_id}", tags=["mandates"])
async def clear_mandate(
    gateway: Parts, origin: OwnerOrManager, key_id: str, reason: Annotated[StatedReason, Query()]
) -> MandateView:
    return await gateway.approvals.mandates.change(origin, key_id, None, reason)
