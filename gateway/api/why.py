"""Why an order was sent or denied, and its case file."""

from datetime import date
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Path, Query, Response
from pydantic import Field

from gateway.api.access import Anyone, Auditor, ClosedQuery, Parts, StatedReason
from gateway.rules.algos import Name
from gateway.sir.types import Closed

router = APIRouter(tags=["why"])

Day = Annotated[
    date, Field(strict=False, ge=date(2000, 1, 1), lt=date(2200, 1, 1), description="The ID's date, in IST.")
]


class WhyQuery(ClosedQuery):
    client_id: Name | None = None
    day: Annotated[Day | None, Field(alias="date")] = None


class CaseAsked(Closed):
    id: str
    client_id: Name | None = None
    day: Annotated[Day | None, Field(alias="date")] = None
    reason: StatedReason | None = None
    unsealed: Annotated[
        bool, Field(description="For a regulator: also give the records that hold firm-wide figures.")
    ] = False


@router.get("/v1/why/{id:path}")
async def why(
    gateway: Parts,
    origin: Anyone,
    wanted: Annotated[str, Path(alias="id")],
    query: Annotated[WhyQuery, Query()],
) -> Response:
    """Takes Pehra's, the broker's or the exchange's number. An ID of several orders lists them."""
    answer = await gateway.replay.explainer.why(origin, wanted, query.client_id, query.day)
    return Response(msgspec.json.encode(answer), media_type="application/json")


@router.post("/v1/case-files", status_code=201)
async def take_case_file(gateway: Parts, origin: Auditor, asked: CaseAsked) -> dict[str, Any]:
    """One order's printable page as `html`, and the `proof` that it embeds. Who took it is journalled."""
    chain = await gateway.replay.case_files.find(origin, asked.id, asked.client_id, asked.day)
    return await gateway.replay.case_files.take(
        origin, chain, asked.reason or "", gateway.proof.prover.prove, unsealed=asked.unsealed
    )
