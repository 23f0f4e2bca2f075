"""Files that are journalled as they are taken. Each is a POST, so that no link can set one off."""

from typing import Annotated

from fastapi import Form, Request, Response

from gateway.api import search
from gateway.api.access import Auditor, Parts
from gateway.console.forms import ConsoleForm, pages_under
from gateway.console.pages import page
from gateway.evidence.summaries import Name

router = pages_under("/decisions")


class DecisionsForm(search.DecisionsExport, ConsoleForm):
    pass


class SummaryForm(search.SummaryExport, ConsoleForm):
    name: Name


class PackForm(search.PackQuery, ConsoleForm):
    pass


@router.post("/export")
async def export_decisions(
    gateway: Parts, origin: Auditor, asked: Annotated[DecisionsForm, Form()]
) -> Response:
    return await search.export_decisions(gateway, origin, asked)


@router.post("/summaries/export")
async def export_summary(gateway: Parts, origin: Auditor, asked: Annotated[SummaryForm, Form()]) -> Response:
    return await search.export_summary(gateway, origin, asked.name, asked)


@router.get("/audit-pack")
async def offer_pack(request: Request, _: Auditor) -> Response:
    return page(request, "decisions/pack.html")


@router.post("/audit-pack")
async def export_pack(gateway: Parts, origin: Auditor, asked: Annotated[PackForm, Form()]) -> Response:
    return await search.export_pack(gateway, origin, asked)
