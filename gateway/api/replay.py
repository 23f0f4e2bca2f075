"""Replay, what-if and the shadow policy."""

from datetime import datetime
from typing import Annotated, Any, Self

from fastapi import APIRouter, Query, Response
from pydantic import BeforeValidator, Field, model_validator

from audit.query import Filter
from gateway.api.access import Auditor, Parts, Staff, StatedReason, body_up_to, client_in_view
from gateway.api.moments import end_of, start_of
from gateway.api.patience import answer_patiently
from gateway.journal.records import DECISION
from gateway.replay.candidate import Candidate
from gateway.rules.algos import Name

router = APIRouter(tags=["replay"])

_WITH_SOURCES = body_up_to(2 * 1024 * 1024)

Since = Annotated[datetime, BeforeValidator(lambda given: start_of(str(given)))]
Before = Annotated[datetime, BeforeValidator(lambda given: end_of(str(given)))]


class ReplayAsked(Candidate):
    since: Annotated[Since | None, Field(alias="from")] = None
    before: Annotated[Before | None, Field(alias="to")] = None
    client_id: Name | None = None
    examples: Annotated[int, Field(ge=0, le=10_000, description="How many of each finding to list.")] = 100

    @model_validator(mode="after")
    def _runs_forwards(self) -> Self:
        if self.since and self.before and self.since >= self.before:
            raise ValueError("has a `from` that is after its `to`")
        return self


class ShadowAsked(Candidate):
    reason: StatedReason


@router.post("/v1/policy/replays", openapi_extra=_WITH_SOURCES)
async def replay(gateway: Parts, origin: Auditor, asked: ReplayAsked | None = None) -> Response:
    """Decide recorded inputs again, under their recorded policy or a candidate. Each is judged alone."""
    asked = asked or ReplayAsked()
    client_id = asked.client_id and client_in_view(gateway, origin, asked.client_id)
    decisions = Filter([DECISION], client_id, since=asked.since, before=asked.before)
    return await answer_patiently(gateway.replay.replayer.replay(decisions, asked, asked.examples))


@router.post("/v1/policy/shadow", status_code=201, openapi_extra=_WITH_SOURCES)
async def start_shadow(gateway: Parts, origin: Auditor, asked: ShadowAsked) -> dict[str, Any]:
    """Judge every decision from now on under a candidate as well. It cannot affect an order."""
    return await gateway.replay.shadows.start(origin, asked, asked.reason)


@router.get("/v1/policy/shadow")
async def read_shadow(gateway: Parts, _: Staff) -> dict[str, Any]:
    return await gateway.replay.shadows.results()


@router.delete("/v1/policy/shadow")
async def stop_shadow(
    gateway: Parts, origin: Auditor, reason: Annotated[StatedReason, Query()]
) -> dict[str, Any]:
    """Its results can be read until the next one starts."""
    return await gateway.replay.shadows.stop(origin, reason)
