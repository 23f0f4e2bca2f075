"""How the process stands. All but its metrics need no token."""

from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel

from gateway.api.access import Open, Parts, StaffInOutage
from gateway.readiness import missing_from, warnings_for
from gateway.sir.schema import sir_schema

METRICS_PATH = "/metrics"

router = APIRouter(tags=["status"])


class Readiness(BaseModel):
    ready: bool
    parts: dict[str, str]
    missing: list[dict[str, str]]
    warnings: list[str]
    policy_revision: str
    # The broker is a simulated one.
    simulated: bool


@router.get("/healthz", responses={503: {"description": "`draining`: it is about to stop."}})
async def health(gateway: Parts, _: Open, response: Response) -> dict[str, str]:
    """The process is alive, can take a kill, and is not about to stop."""
    if gateway.health.is_draining:
        response.status_code = 503
        return {"status": "draining"}
    return {"status": "ok"}


@router.get("/readyz", responses={503: {"model": Readiness}})
async def readiness(gateway: Parts, _: Open, response: Response) -> Readiness:
    """Whether a new order could pass now. Each part is `ok`, or says what is wrong.

    `missing` lists `what` the install still lacks, each with the `command` that adds it.
    """
    problems = gateway.health.problems()
    is_ready = not problems and not gateway.health.is_draining
    response.status_code = 200 if is_ready else 503
    parts = {part: problems.get(part, "ok") for part in gateway.health.parts}
    warnings = warnings_for(gateway)
    return Readiness(
        ready=is_ready,
        parts=parts,
        missing=[each._asdict() for each in missing_from(gateway)],
        warnings=warnings,
        policy_revision=gateway.policy.pack.revision,
        simulated=gateway.accounts.views.is_simulated,
    )


@router.get(METRICS_PATH, response_class=PlainTextResponse)
async def metrics(gateway: Parts, _: StaffInOutage) -> Response:
    """This process's metrics, in Prometheus's text format. It also takes `PEHRA_METRICS_TOKEN`."""
    return PlainTextResponse(await gateway.telemetry.metrics.scrape(), media_type="text/plain; version=0.0.4")


@router.get("/v1/schema/sir")
async def schema(_: Open) -> dict[str, Any]:
    """The JSON Schema of an order, for constrained decoding."""
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **sir_schema()}
