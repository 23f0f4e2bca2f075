"""The query parameters that searches, summaries and exports share."""

from dataclasses import fields
from datetime import datetime
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, StringConstraints, ValidationInfo, field_validator

from gateway.api.access import ClosedQuery
from gateway.api.moments import end_of, start_of
from gateway.evidence.search import Search
from gateway.evidence.summaries import Scope

Word = Annotated[str, Field(max_length=128)]
Key = Annotated[str, Field(max_length=255)]
# A number that is copied from a letter or a spreadsheet often brings a space with it.
Number = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=255)]
Start = Annotated[datetime, BeforeValidator(start_of)]
End = Annotated[datetime, BeforeValidator(end_of)]


class PeriodQuery(ClosedQuery):
    since: Annotated[Start | None, Field(alias="from")] = None
    before: Annotated[End | None, Field(alias="to")] = None

    @field_validator("before")
    @classmethod
    def _runs_forwards(cls, before: datetime, known: ValidationInfo) -> datetime:
        if (since := known.data.get("since")) and before <= since:
            raise ValueError("should not be earlier than `from`")
        return before


class _Whose(PeriodQuery):
    client_id: Word | None = None
    symbol: Word | None = None
    algo_id: Word | None = None


class ScopeQuery(_Whose):
    daily: Annotated[bool, Field(description="A row for each day in IST.")] = False

    def scope(self) -> Scope:
        return Scope(**{each.name: getattr(self, each.name) for each in fields(Scope)})


class SearchQuery(_Whose):
    verdict: Literal["allow", "deny", "hold", "vetted"] | None = None
    code: Word | None = None
    strategy_id: Key | None = None
    key_id: Annotated[Key | None, Field(description="An API key's ID.")] = None
    idempotency_key: Key | None = None
    key: Annotated[Key | None, Field(description="An API key's ID, or an idempotency key.")] = None
    trace_id: Number | None = None
    caller_trace_id: Annotated[Number | None, Field(description="From the caller's `traceparent`.")] = None
    order_id: Word | None = None
    broker_order_id: Number | None = None
    exchange_order_id: Number | None = None
    trade_id: Number | None = None
    id: Annotated[Number | None, Field(description="An ID or number of any kind.")] = None

    def search(self) -> Search:
        return Search(**{each.name: getattr(self, each.name) for each in fields(Search)})
