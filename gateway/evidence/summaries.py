# ruff: noqa: S608
"""Figures over a period, which ClickHouse works out from the same queries as the views."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any, Literal, TypeAlias, get_args

import msgspec

from audit import views
from audit.instants import instant, to_us
from audit.query import Filter, where
from audit.store import TABLE
from brokers.model import Exchange
from gateway.evidence.columns import Columns, texts
from gateway.evidence.lanes import Lane
from gateway.refusals import TOO_BROAD, Refused
from ratelimit.window import venue_of

ROWS_MAX = 50_000
# An outcome follows its allow within seconds, unless the gateway stopped in between.
OUTCOME_WAIT = timedelta(hours=1)

Name: TypeAlias = Literal["denials", "busiest-second", "order-to-trade", "turnover"]

_IST = "'Asia/Kolkata'"
_EXCHANGES = get_args(Exchange)
_VENUE = f"transform(exchange, {list(_EXCHANGES)}, {[venue_of(each) for each in _EXCHANGES]}, exchange)"
# Grouping and sorting go to disk before they reach the limit of memory.
_SPILL = "max_bytes_before_external_group_by = 200000000, max_bytes_before_external_sort = 200000000"


@dataclass(frozen=True)
class Scope:
    since: datetime | None = None
    before: datetime | None = None
    client_id: str | None = None
    symbol: str | None = None
    algo_id: str | None = None
    # A row for each day in IST, instead of one for the whole period.
    daily: bool = False


@dataclass(frozen=True)
class _Sources:
    """SQL for the records in scope. `day` is empty unless the summary is daily."""

    day: str
    denials: str
    requests: str
    trades: str
    fills: str


@dataclass(frozen=True)
class Summaries:
    lane: Lane

    async def rows(self, name: Name, scope: Scope, *, begun: bool = False) -> list[dict[str, Any]]:
        sources, parameters = _sources(scope)
        query = f"{_SUMMARIES[name][1](sources)} LIMIT {ROWS_MAX + 1} SETTINGS {_SPILL}"
        async with self.lane.reader(begun=begun) as reader:
            rows = await reader.select(list(columns_of(name, scope)), query, parameters)
            if len(rows) > ROWS_MAX:
                message = f"The summary has over {ROWS_MAX} rows. Give a shorter period, or a client."
                raise Refused(TOO_BROAD.because(message, limit=ROWS_MAX))
            return list(map(msgspec.json.decode, rows))


def columns_of(name: Name, scope: Scope) -> Columns:
    return {**texts("day" if scope.daily else ""), **_SUMMARIES[name][0]}


def _sources(scope: Scope) -> tuple[_Sources, dict[str, object]]:
    whose = Filter(None, client_id=scope.client_id, symbol=scope.symbol, algo_id=scope.algo_id)
    in_scope, parameters = where(replace(whose, since=scope.since, before=scope.before))
    outcomes = [where(replace(whose, algo_id=None))[0]]
    for name, comparison, bound in (
        ("outcomes_since", ">=", scope.since and scope.since - OUTCOME_WAIT),
        ("outcomes_before", "<", scope.before and scope.before + OUTCOME_WAIT),
    ):
        if bound:
            outcomes.append(f"at {comparison} {instant(name)}")
            parameters[name] = to_us(bound)
    # An order's whole history is read, or a total repeated after the period's start would count again.
    updated = f"order_id IN (SELECT order_id FROM {TABLE} WHERE kind = 'order_update' AND {in_scope})"
    updated = updated if scope.since or scope.before else in_scope
    return _Sources(
        f"toString(toDate(at, {_IST}))" if scope.daily else "''",
        f"({views.denials(in_scope)})",
        f"({views.requests(in_scope, ' AND '.join(outcomes))})",
        f"(SELECT * FROM ({views.trades(updated)}) WHERE {in_scope})",
        f"(SELECT * FROM ({views.fills(updated)}) WHERE {in_scope})",
    ), parameters


def _denials(of: _Sources) -> str:
    return f"""
SELECT {of.day} AS day, code, count() AS denials, uniqExact(client_id) AS clients,
    {_time("min(at)")} AS first, {_time("max(at)")} AS last
FROM {of.denials} GROUP BY day, code ORDER BY day, denials DESC, code"""


def _busiest_second(of: _Sources) -> str:
    return f"""
SELECT day, client_id, venue, max(rolling) AS rolling_second,
    {_time("argMax(at, (rolling, -us))")} AS ending_at, max(calendar) AS calendar_second,
    max(rolling_unregistered) AS unregistered_rolling_second, count() AS requests
FROM (
    SELECT {of.day} AS day, client_id, {_VENUE} AS venue, at, toUnixTimestamp64Micro(at) AS us,
        count() OVER last_second AS rolling,
        countIf(unregistered) OVER last_second AS rolling_unregistered,
        count() OVER (PARTITION BY client_id, venue, intDiv(us, 1000000)) AS calendar
    FROM {of.requests}
    WINDOW last_second AS (
        PARTITION BY client_id, venue ORDER BY us RANGE BETWEEN 999999 PRECEDING AND CURRENT ROW))
GROUP BY day, client_id, venue ORDER BY day, rolling_second DESC, client_id, venue"""


def _order_to_trade(of: _Sources) -> str:
    return f"""
SELECT {of.day} AS day, client_id, exchange, countIf(op = 'PLACE_ORDER') AS places,
    countIf(op = 'MODIFY_ORDER') AS modifies, countIf(op = 'CANCEL_ORDER') AS cancels,
    countIf(op = 'trade') AS trades, round((count() - trades) / nullIf(trades, 0), 2) AS ratio
FROM (
    SELECT at, client_id, exchange, op FROM {of.requests} WHERE NOT rejected
    UNION ALL SELECT at, client_id, exchange, 'trade' AS op FROM {of.trades} WHERE NOT outside)
GROUP BY day, client_id, exchange ORDER BY day, (count() - trades) / greatest(trades, 1) DESC, client_id, exchange"""


def _turnover(of: _Sources) -> str:
    return f"""
SELECT {of.day} AS day, client_id, exchange, uniqExact(order_id) AS orders,
    {_money("sumIf(value, side = 'BUY')")} AS bought, {_money("sumIf(value, side = 'SELL')")} AS sold,
    {_money("sum(value)")} AS turnover, {_money("sumIf(value, outside)")} AS of_which_outside
FROM {of.fills} GROUP BY day, client_id, exchange ORDER BY day, sum(value) DESC, client_id, exchange"""


def _time(at: str) -> str:
    return f"concat(replaceOne(toString({at}, {_IST}), ' ', 'T'), '+05:30')"


def _money(rupees: str) -> str:
    """Two places, or four when the sum needs them, as everywhere in the API."""
    return f"replaceRegexpOne(toDecimalString({rupees}, 4), '00$', '')"


_SUMMARIES: dict[Name, tuple[Columns, Callable[[_Sources], str]]] = {
    "denials": (
        {"code": "text", "denials": "number", "clients": "number", "first": "time", "last": "time"},
        _denials,
    ),
    "busiest-second": (
        {
            **texts("client_id venue"),
            "rolling_second": "number",
            "ending_at": "time",
            **dict.fromkeys(("calendar_second", "unregistered_rolling_second", "requests"), "number"),
        },
        _busiest_second,
    ),
    "order-to-trade": (
        {
            **texts("client_id exchange"),
            **dict.fromkeys(("places", "modifies", "cancels", "trades", "ratio"), "number"),
        },
        _order_to_trade,
    ),
    "turnover": (
        {
            **texts("client_id exchange"),
            "orders": "number",
            **dict.fromkeys(("bought", "sold", "turnover", "of_which_outside"), "money"),
        },
        _turnover,
    ),
}
