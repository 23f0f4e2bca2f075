"""From any ID to one order or denial, and its case file."""

from typing import Annotated, Literal

from fastapi import Form, Query, Request, Response
from fastapi.responses import HTMLResponse

from gateway.api import why
from gateway.api.access import Auditor, Parts, Person, Staff, StatedReason
from gateway.console.filtering import Context, filtered_page, typed_in
from gateway.console.forms import ConsoleForm, pages_under
from gateway.console.pages import go_to, page
from gateway.console.words import link
from gateway.journal.records import Origin
from gateway.offload import offload
from gateway.proof.coverage import coverage_of
from gateway.refusals import NOT_FOUND
from gateway.why.archive import zipped
from gateway.why.chain import Chain
from gateway.why.finder import Search
from gateway.wiring import Gateway

# The page names its one style by digest in a policy of its own, which applies as well as this.
CASE_POLICY = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"

router = pages_under()


class Sought(why.WhyQuery):
    id: str


class OrderQuery(why.WhyQuery):
    proof: Literal["thorough"] | None = None


class CaseForm(ConsoleForm):
    id: str
    reason: StatedReason | None = None
    unsealed: bool = False
    take: Literal["page", "files"] = "page"


@router.get("/decisions/find")
async def find(request: Request, gateway: Parts, origin: Staff) -> Response:
    typed = typed_in(request)

    async def look() -> Context | Response:
        if "id" not in typed:
            return {"found": None}
        sought = Sought.model_validate(typed)
        found = await gateway.replay.explainer.find(origin, sought.id, sought.client_id, sought.day)
        if isinstance(found, Chain):
            return go_to(request, link("orders", _own_id(found)))
        return {"found": found}

    wanted, directory = typed.get("id", ""), gateway.directory
    return await filtered_page(
        request,
        "decisions/find.html",
        typed,
        look,
        nothing=NOT_FOUND.code,
        is_client=wanted in directory.clients,
        is_kill=wanted in directory.stored_kills,
    )


@router.get("/orders/{wanted:path}")
async def tell(
    request: Request, gateway: Parts, origin: Person, wanted: str, query: Annotated[OrderQuery, Query()]
) -> Response:
    found = await gateway.replay.explainer.find(origin, wanted, query.client_id, query.day)
    if isinstance(found, Search):
        return page(request, "decisions/several.html", wanted=wanted, found=found)
    return page(request, "decisions/order.html", **await _told(gateway, origin, found, query))


@router.post("/case-files")
async def take_case_file(gateway: Parts, origin: Auditor, asked: Annotated[CaseForm, Form()]) -> Response:
    case = await why.take_case_file(gateway, origin, why.CaseAsked(**asked.model_dump(exclude={"take"})))
    if asked.take == "page":
        return HTMLResponse(case["html"], headers={"content-security-policy": CASE_POLICY})
    name = f"pehra-case-{case['case_id']}"
    headers = {"content-disposition": f'attachment; filename="{name}.zip"'}
    return Response(await offload(zipped, name, case), media_type="application/zip", headers=headers)


async def _told(gateway: Gateway, origin: Origin, chain: Chain, query: OrderQuery) -> Context:
    answer = await gateway.replay.explainer.tell(chain, sees_firm=origin.caller.sees_firm)
    # Not even a count may tell of a record that this caller is not shown.
    shown = {(step["writer"], step["seq"]) for step in answer["steps"]}
    records = [each for each in chain.records if (each.writer, each.seq) in shown]
    return {
        "answer": answer,
        "own_id": _own_id(chain),
        "proof": await coverage_of(gateway.proof.prover, records, thorough=bool(query.proof)),
        "checkpoint_seconds": gateway.settings.checkpoint_seconds,
    }


def _own_id(chain: Chain) -> str:
    """Unlike a key or a trade number, it will never come to match another."""
    is_later = any(each.decision_id == chain.asked_about for each in chain.decisions[1:])
    return chain.asked_about if is_later else chain.order_id or chain.records[0].decision_id
