"""Summaries, exports and the audit pack."""

from typing import Annotated, Literal

import msgspec
from fastapi import APIRouter, Query, Response
from pydantic import Field

from gateway.api.access import Auditor, Parts, Staff, StatedReason
from gateway.api.files import A_FILE, Download
from gateway.api.filters import End, PeriodQuery, ScopeQuery, SearchQuery, Start
from gateway.evidence.pack import Period
from gateway.evidence.rendering import Format
from gateway.evidence.summaries import Name

router = APIRouter(tags=["search"])

Why = Annotated[StatedReason | None, Field(description="It is recorded in the journal.")]


class DecisionsExport(SearchQuery):
    format: Format = "csv"
    reason: Why = None


class SummaryExport(ScopeQuery):
    format: Format = "csv"
    reason: Why = None


class PackQuery(PeriodQuery):
    since: Annotated[Start, Field(alias="from")]
    before: Annotated[End, Field(alias="to")]
    format: Literal["xlsx", "json"] = "xlsx"
    reason: Why = None


@router.get("/v1/summaries/{name}")
async def read_summary(
    gateway: Parts, _: Staff, name: Name, query: Annotated[ScopeQuery, Query()]
) -> Response:
    """Gives `{items}`. Money is rupees as text, and times are in IST."""
    items = await gateway.search.summaries.rows(name, query.scope())
    # The framework's own encoder would hold up orders for a long table.
    return Response(msgspec.json.encode({"items": items}), media_type="application/json")


@router.get("/v1/exports/decisions", responses=A_FILE)
async def export_decisions(
    gateway: Parts, origin: Auditor, query: Annotated[DecisionsExport, Query()]
) -> Response:
    """Oldest first, each with its outcome and its order's numbers."""
    file = gateway.search.exports.decisions(origin, query.reason or "", query.search(), query.format)
    return Download(file, "decisions", query.format)


@router.get("/v1/exports/{name}", responses=A_FILE)
async def export_summary(
    gateway: Parts, origin: Auditor, name: Name, query: Annotated[SummaryExport, Query()]
) -> Response:
    file = gateway.search.exports.summary(origin, query.reason or "", name, query.scope(), query.format)
    return Download(file, name, query.format)


@router.get("/v1/audit/pack", responses=A_FILE)
async def export_pack(gateway: Parts, origin: Auditor, query: Annotated[PackQuery, Query()]) -> Response:
    """Controls and limits in force, their changes, kills, denials, peak rates and the verification result."""
    period, verify = Period(query.since, query.before), gateway.proof.verifier.verify
    file = gateway.search.packs.file(origin, query.reason or "", period, verify, query.format)
    return Download(file, "audit-pack", query.format)
