"""The algo registry."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Query
from fastapi.responses import JSONResponse

from gateway.api.access import Parts, Risk, Staff, StatedReason
from gateway.api.waiting import MAY_WAIT, done_or_waiting
from gateway.rules.algos import Algo
from gateway.sir.types import AlgoId
from ratelimit.window import Venue

router = APIRouter(tags=["rules"])


class AlgoChange(Algo):
    reason: StatedReason


@router.get("/v1/algos")
async def list_algos(gateway: Parts, _: Staff) -> dict[str, Any]:
    registered = sorted(gateway.directory.algos.items())
    items = [
        {"exchange": venue, "algo_id": algo_id, **algo.model_dump()} for (venue, algo_id), algo in registered
    ]
    return {"generic_ids": gateway.settings.generic_algo_ids, "items": items}


@router.put("/v1/algos/{exchange}/{algo_id}", responses=MAY_WAIT)
async def register_algo(
    gateway: Parts, origin: Risk, exchange: Venue, algo_id: Annotated[AlgoId, Path()], asked: AlgoChange
) -> JSONResponse:
    """An ID belongs to one exchange, and NSE's covers NFO and CDS too."""
    entry = asked.model_dump(mode="json", exclude={"reason"})
    return done_or_waiting(
        await gateway.clients.algos.register(origin, exchange, algo_id, entry, asked.reason)
    )


@router.delete("/v1/algos/{exchange}/{algo_id}")
async def withdraw_algo(
    gateway: Parts, origin: Risk, exchange: Venue, algo_id: str, reason: Annotated[StatedReason, Query()]
) -> dict[str, bool]:
    """Its resting orders stay, and can still be cancelled. A kill on the algo cancels them."""
    await gateway.clients.algos.withdraw(origin, exchange, algo_id, reason)
    return {"withdrawn": True}
