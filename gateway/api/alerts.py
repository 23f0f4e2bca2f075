"""Alerts, and where they go."""

from typing import Annotated

from fastapi import APIRouter, Path, Query
from pydantic import BaseModel, Field

from gateway.alerts.destinations import DestinationView
from gateway.alerts.history import AlertView
from gateway.alerts.notices import Topic
from gateway.alerts.targets import Target
from gateway.api.access import Admin, ClosedQuery, Parts, Staff, StatedReason
from gateway.sir.types import Closed

router = APIRouter(tags=["alerts"])

Name = Annotated[str, Path(pattern=r"^[A-Za-z0-9_-]{1,32}$")]


class DestinationChange(Closed):
    target: Target
    topics: Annotated[
        list[Topic], Field(default_factory=list, max_length=50, description="Empty means every topic.")
    ]
    reason: StatedReason


class AlertsQuery(ClosedQuery):
    topic: Topic | None = None
    limit: Annotated[int, Field(ge=1, le=500)] = 50


class TestResult(BaseModel):
    delivered: bool
    problem: str | None


@router.get("/v1/alerts")
async def list_alerts(
    gateway: Parts, _: Staff, query: Annotated[AlertsQuery, Query()]
) -> dict[str, list[AlertView]]:
    """The newest alerts, each with the state of its delivery to each destination."""
    return {"items": await gateway.alerts.history.recent(query.topic, query.limit)}


@router.get("/v1/alert-destinations")
async def list_destinations(gateway: Parts, _: Staff) -> dict[str, list[DestinationView]]:
    return {"items": [each.view for each in gateway.alerts.destinations.by_name.values()]}


@router.put("/v1/alert-destinations/{name}")
async def put_destination(
    gateway: Parts, origin: Admin, name: Name, asked: DestinationChange
) -> DestinationView:
    """Add a destination, or replace it. Its secrets are kept encrypted, and never returned."""
    return await gateway.alerts.destinations.put(origin, asked.reason, name, asked.target, asked.topics)


@router.delete("/v1/alert-destinations/{name}")
async def remove_destination(
    gateway: Parts, origin: Admin, name: Name, reason: Annotated[StatedReason, Query()]
) -> DestinationView:
    return await gateway.alerts.destinations.remove(origin, reason, name)


@router.post("/v1/alert-destinations/{name}/test")
async def try_destination(gateway: Parts, origin: Admin, name: Name) -> TestResult:
    """Send a test alert now, once, and say what happened."""
    problem = await gateway.alerts.destinations.test(origin, name)
    return TestResult(delivered=problem is None, problem=problem)
