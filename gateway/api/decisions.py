"""Searching the journal's decisions."""

from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from audit.query import Cursor, Filter
from audit.store import JournalDown
from gateway.api.access import Parts, Staff
from gateway.api.filters import SearchQuery, Word
from gateway.journal.access import needing_journal
from gateway.journal.records import DECISION, OUTCOME
from gateway.refusals import NOT_FOUND, Refused

router = APIRouter(tags=["decisions"])


class DecisionsQuery(SearchQuery):
    limit: Annotated[int, Field(ge=1, le=1_000)] = 100
    cursor: Annotated[
        str | None, Field(pattern=r"^\d{1,17}-\w{1,64}-\d{1,18}$", description="The last page's `next`.")
    ] = None


class DecisionView(BaseModel):
    decision_id: str
    at: datetime
    verdict: str
    client_id: str | None
    order_id: str | None
    symbol: str | None
    algo_id: str | None
    strategy_id: str | None
    op: str | None
    args: dict[str, Any] | None
    codes: list[str]
    reasons: list[dict[str, Any]]
    warnings: list[dict[str, Any]]
    policy_revision: str | None
    input: Annotated[
        dict[str, Any] | None, Field(description="What policy judged. Money is in 1/10,000 rupee.")
    ]
    not_applicable: list[str]
    provenance: Annotated[dict[str, str] | None, Field(description="The caller's own claim.")]
    unparsed: dict[str, str] | None
    idempotency_key: str
    key_id: str
    address: str
    trace_id: str
    caller_trace_id: Annotated[str | None, Field(description="From the caller's own `traceparent`.")]


class DecisionDetail(DecisionView):
    outcome: Annotated[
        dict[str, Any] | None, Field(description="What became of an allow, with the broker's wire.")
    ]


class DecisionPage(BaseModel):
    items: list[DecisionView]
    next: str | None


@router.get("/v1/decisions")
async def list_decisions(gateway: Parts, _: Staff, query: Annotated[DecisionsQuery, Query()]) -> DecisionPage:
    """Newest first. `from` and `to` are inclusive, and in IST unless they have an offset."""
    at_us, writer, seq = query.cursor.split("-") if query.cursor else ("", "", "")
    with needing_journal():
        bodies, last = await gateway.search.searcher.page(
            query.search(), query.limit, Cursor(int(at_us), writer, int(seq)) if seq else None
        )
        items = [DecisionView(**_flattened(msgspec.json.decode(body))) for body in bodies]
    return DecisionPage(items=items, next="-".join(map(str, last)) if last else None)


@router.get("/v1/decisions/{decision_id}")
async def read_decision(gateway: Parts, _: Staff, decision_id: Word) -> DecisionDetail:
    with suppress(JournalDown):
        await gateway.journal.flush()
    with needing_journal():
        bodies, _last = await gateway.archive.page(Filter([DECISION, OUTCOME], decision_id=decision_id), 100)
        records = [msgspec.json.decode(body) for body in bodies]
    decision = next((record for record in records if record["kind"] == DECISION), None)
    if decision is None:
        raise Refused(NOT_FOUND.because("No decision has this ID."))
    endings = [_ending(record) for record in records if record["kind"] == OUTCOME]
    outcome = min(endings, key=lambda ending: ending["result"] == "unknown", default=None)
    return DecisionDetail(**_flattened(decision), outcome=outcome)


def _flattened(record: dict[str, Any]) -> dict[str, Any]:
    data = record["data"]
    origin = data["origin"]
    return {
        **{
            name: record.get(name)
            for name in ("decision_id", "at", "verdict", "client_id", "order_id", "symbol", "algo_id")
        },
        "strategy_id": record.get("strategy_id"),
        **{
            name: data.get(name)
            for name in ("op", "reasons", "policy_revision", "input", "provenance", "unparsed")
        },
        "args": (data.get("sir") or {}).get("args"),
        "codes": record.get("codes", []),
        "warnings": data.get("warnings", []),
        "not_applicable": data.get("skipped", []),
        "idempotency_key": data["idempotency_key"],
        "key_id": origin["caller"]["key_id"],
        "address": origin["address"],
        "trace_id": origin["trace_id"],
        "caller_trace_id": origin.get("caller_trace", {}).get("trace_id"),
    }


def _ending(record: dict[str, Any]) -> dict[str, Any]:
    data = dict(record["data"])
    return {"at": record["at"], **data.pop("outcome"), **data}
