"""The policy in force, and the firm's own controls."""

from typing import Annotated, Any

from fastapi import APIRouter
from fastapi.responses import JSONResponse
from pydantic import Field

from gateway.api.access import Parts, Risk, Staff, StatedReason, body_up_to
from gateway.api.waiting import MAY_WAIT, done_or_waiting
from gateway.sir.types import Closed

SOURCES_BYTES_MAX = 2 * 1024 * 1024

router = APIRouter(tags=["rules"])


class FirmControls(Closed):
    sources: Annotated[
        dict[str, str], Field(description="Each Rego file's text by its name. Empty removes them all.")
    ]
    reason: StatedReason


@router.get("/v1/policy")
async def read_policy(gateway: Parts, _: Staff) -> dict[str, Any]:
    return gateway.clients.policy.active()


@router.post("/v1/policy", responses=MAY_WAIT, openapi_extra=body_up_to(SOURCES_BYTES_MAX))
async def activate_policy(gateway: Parts, origin: Risk, asked: FirmControls) -> JSONResponse:
    """Replace the firm's own controls. They are checked and tested first, and a broken set changes nothing."""
    return done_or_waiting(await gateway.clients.policy.activate(origin, asked.sources, asked.reason))
