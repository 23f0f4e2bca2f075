"""Finds decisions, also by the numbers that only an order's later records hold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import msgspec

from audit.query import Cursor, Filter, JournalReader, cursor_of, where
from audit.store import TABLE
from audit.views import text_at
from gateway.evidence.lanes import Lane
from gateway.journal.records import DECISION, ORDER_UPDATE, OUTCOME
from gateway.refusals import TOO_BROAD, Refused

ORDERS_PER_NUMBER_MAX = 1_000

_NUMBER = "{number:String}"
# A record's `refs` do not say which number is which, and a trade's can equal an order's.
_NUMBERS = {
    "broker_order_id": f"{_NUMBER} IN ({text_at('row.broker_order_id')}, {text_at('outcome.broker_order_id')})",
    "exchange_order_id": f"{_NUMBER} = {text_at('row.exchange_order_id')}",
    "trade_id": f"arrayExists(trade -> JSONExtractString(trade, 'trade_id') = {_NUMBER}, "
    "JSONExtractArrayRaw(body, 'data', 'trades'))",
}


@dataclass(frozen=True)
class Search:
    """A decision must meet every part that is given."""

    since: datetime | None = None
    before: datetime | None = None
    client_id: str | None = None
    symbol: str | None = None
    verdict: str | None = None
    code: str | None = None
    algo_id: str | None = None
    strategy_id: str | None = None
    key_id: str | None = None
    idempotency_key: str | None = None
    # Either of those two.
    key: str | None = None
    trace_id: str | None = None
    caller_trace_id: str | None = None
    order_id: str | None = None
    broker_order_id: str | None = None
    exchange_order_id: str | None = None
    trade_id: str | None = None
    # An ID or number of any kind.
    id: str | None = None


@dataclass(frozen=True)
class Searcher:
    lane: Lane

    async def page(
        self, search: Search, size: int, after: Cursor | None = None
    ) -> tuple[list[bytes], Cursor | None]:
        """Decisions' bodies, newest first, and where to go on from if there are more."""
        async with self.lane.reader() as reader:
            return await page_of_any(reader, await filters_for(reader, search), size, after)


async def filters_for(reader: JournalReader, search: Search) -> list[Filter]:
    """A decision may meet any one of them. Each uses an index, where one query with OR would not."""
    columns = ("since", "before", "client_id", "symbol", "verdict", "code", "algo_id", "strategy_id")
    wanted = Filter([DECISION], **{name: getattr(search, name) for name in (*columns, "key_id", "order_id")})
    for path, text in (("idempotency_key", search.idempotency_key), ("origin.trace_id", search.trace_id)):
        if text is not None:
            wanted = _holding(wanted, path, text)
    if search.caller_trace_id is not None:
        # The caller chooses it, so it is not among `refs`, where it could cloud a lookup by any other ID.
        held = "origin.caller_trace.trace_id", search.caller_trace_id
        wanted = replace(wanted, holding=[*wanted.holding, held])
    for name, condition in _NUMBERS.items():
        if (number := getattr(search, name)) is not None:
            wanted = _among(wanted, await _orders_numbered(reader, search, number, condition))
    filters = [wanted]
    if search.id is not None:
        orders = [search.id, *await _orders_numbered(reader, search, search.id, "true")]
        filters = [_among(wanted, orders), replace(wanted, decision_id=search.id)]
        filters.append(replace(wanted, ref=search.id))
    if search.key is not None:
        filters = [either for each in filters for either in _by_either_key(each, search.key)]
    return filters


async def page_of_any(
    reader: JournalReader,
    filters: Sequence[Filter],
    size: int,
    after: Cursor | None,
    *,
    newest_first: bool = True,
) -> tuple[list[bytes], Cursor | None]:
    pages = [await reader.page(wanted, size, after, newest_first=newest_first) for wanted in filters]
    if len(pages) == 1:
        return pages[0]
    found = {cursor_of(body): body for bodies, _ in pages for body in bodies}
    places = sorted(found, reverse=newest_first)
    # Repeats can leave a page short, and nothing is known beyond its end.
    ends = [places.index(end) + 1 for _, end in pages if end]
    kept = places[: min([size, *ends])]
    return [found[place] for place in kept], kept[-1] if ends or len(places) > size else None


async def _orders_numbered(reader: JournalReader, search: Search, number: str, condition: str) -> list[str]:
    """At any time, since a number can be recorded long after the decision that is looked for."""
    matching, parameters = where(
        Filter([OUTCOME, ORDER_UPDATE], client_id=search.client_id, symbol=search.symbol, ref=number)
    )
    rows = await reader.select(
        ["order_id"],
        f"SELECT DISTINCT order_id FROM {TABLE} PREWHERE {matching} WHERE {condition} "  # noqa: S608
        f"LIMIT {ORDERS_PER_NUMBER_MAX + 1}",
        parameters | {"number": number},
    )
    if len(rows) > ORDERS_PER_NUMBER_MAX:
        message = f"Over {ORDERS_PER_NUMBER_MAX} orders have this number. Give the client or the symbol too."
        raise Refused(TOO_BROAD.because(message, limit=ORDERS_PER_NUMBER_MAX))
    return [msgspec.json.decode(row)["order_id"] for row in rows]


def _among(wanted: Filter, order_ids: Sequence[str]) -> Filter:
    earlier = order_ids if wanted.order_ids is None else wanted.order_ids
    return replace(wanted, order_ids=sorted({*earlier} & {*order_ids}))


def _holding(wanted: Filter, path: str, text: str) -> Filter:
    return replace(wanted, refs=[text], holding=[*wanted.holding, (path, text)])


def _by_either_key(wanted: Filter, key: str) -> list[Filter]:
    as_api_key = [replace(wanted, key_id=key)] if wanted.key_id in (None, key) else []
    return [*as_api_key, _holding(wanted, "idempotency_key", key)]
