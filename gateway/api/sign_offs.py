"""Changes that wait for a second person."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Query
from fastapi.responses import JSONResponse
from pydantic import Field

from gateway.api.access import Admin, ClosedQuery, Manager, Parts, Risk, Staff, StatedReason
from gateway.api.waiting import MAY_WAIT, done_or_waiting
from gateway.clients.sign_off_store import State
from gateway.rules.consent import EFFECTS_SHOWN_MAX
from gateway.sir.types import Closed

router = APIRouter(tags=["sign-offs"])

_ID_PATTERN = r"^[A-Za-z0-9_-]{1,64}$"
SignOffId = Annotated[str, Path(pattern=_ID_PATTERN)]


class SignOffQuery(ClosedQuery):
    state: State | None = None
    after: Annotated[str | None, Field(pattern=_ID_PATTERN, description="An earlier page's `next`.")] = None
    limit: Annotated[int, Field(ge=1, le=1_000)] = 100


class EffectsQuery(ClosedQuery):
    offset: Annotated[int, Field(ge=0, le=1_000_000, description="Effects to skip.")] = 0
    limit: Annotated[int, Field(ge=1, le=5_000)] = EFFECTS_SHOWN_MAX


class Ruling(Closed):
    reason: StatedReason


class Declaration(Closed):
    single_user: bool
    reason: StatedReason


@router.get("/v1/sign-offs")
async def list_sign_offs(gateway: Parts, _: Staff, query: Annotated[SignOffQuery, Query()]) -> dict[str, Any]:
    """Newest first."""
    return await gateway.clients.sign_offs.page(query.state, query.after, query.limit)


@router.get("/v1/sign-offs/{sign_off_id}")
async def read_sign_off(
    gateway: Parts, _: Staff, sign_off_id: SignOffId, query: Annotated[EffectsQuery, Query()]
) -> dict[str, Any]:
    """With its effects in plain words. Those that loosen come first."""
    return await gateway.clients.sign_offs.read(sign_off_id, query.offset, query.limit)


@router.post("/v1/sign-offs/{sign_off_id}/approve")
async def approve_sign_off(
    gateway: Parts, origin: Risk, sign_off_id: SignOffId, asked: Ruling
) -> dict[str, Any]:
    return await gateway.clients.sign_offs.approve(origin, sign_off_id, asked.reason)


@router.post("/v1/sign-offs/{sign_off_id}/refuse")
async def refuse_sign_off(
    gateway: Parts, origin: Risk, sign_off_id: SignOffId, asked: Ruling
) -> dict[str, Any]:
    return await gateway.clients.sign_offs.refuse(origin, sign_off_id, asked.reason)


@router.post("/v1/sign-offs/{sign_off_id}/withdraw")
async def withdraw_sign_off(
    gateway: Parts, origin: Manager, sign_off_id: SignOffId, asked: Ruling
) -> dict[str, Any]:
    return await gateway.clients.sign_offs.withdraw(origin, sign_off_id, asked.reason)


@router.get("/v1/single-user")
async def read_single_user(gateway: Parts, _: Staff) -> dict[str, bool]:
    return {"single_user": gateway.directory.single_user}


@router.put("/v1/single-user", responses=MAY_WAIT)
async def declare_single_user(gateway: Parts, origin: Admin, asked: Declaration) -> JSONResponse:
    """Ending the declaration takes effect at once. Making it needs a second person."""
    return done_or_waiting(
        await gateway.clients.single_user.set(origin, asked.reason, declared=asked.single_user)
    )
