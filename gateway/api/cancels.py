"""A person's cancel of one order."""

from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from gateway.api.access import OwnerOrRisk, Parts, StatedReason
from gateway.api.orders import find_order
from gateway.api.views import OrderView
from gateway.kills.staff_cancel import StaffCancel
from gateway.sir.types import Closed

router = APIRouter()


class CancelRequest(Closed):
    reason: StatedReason


class Cancellation(BaseModel):
    order: OrderView
    decision_id: Annotated[str | None, Field(description="Null if nothing had to be sent.")]


@router.post(
    "/v1/orders/{order_id}/cancellation",
    responses={202: {"model": Cancellation, "description": "The broker's book has yet to confirm it."}},
)
async def cancel_order(
    gateway: Parts, origin: OwnerOrRisk, order_id: str, asked: CancelRequest, response: Response
) -> Cancellation:
    """Cancel one working order, as its account's owner or as risk. Works under a freeze, and is safe to repeat."""
    cancel = StaffCancel(gateway.path, gateway.books, gateway.journal, gateway.clock)
    order, decision_id = await cancel.run(origin, await find_order(gateway, origin, order_id), asked.reason)
    response.status_code = 202 if order.is_open else 200
    return Cancellation(order=OrderView.of(order), decision_id=decision_id)
