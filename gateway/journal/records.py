"""The kinds of record and their data. `docs/journal.md` specifies them; a field may be added, never changed."""

from datetime import datetime

import msgspec
from msgspec import Raw, Struct

from audit.record import Entry
from brokers.model import Instruction, Op, Outcome, Trade, Wire
from gateway.book.rows import Earmark, Order, Row
from gateway.directory.people import Caller
from gateway.policy.reasons import Reason

DECISION = "decision"
OUTCOME = "outcome"
ORDER_UPDATE = "order_update"
ACCOUNT_UPDATE = "account_update"
EARMARK_UPDATE = "earmark_update"
GTT_KEPT = "gtt_kept"
KILL_ENGAGED = "kill_engaged"
REBUILD_STARTED = "rebuild_started"
APPROVAL_GRANTED = "approval_granted"
APPROVAL_REFUSED = "approval_refused"
APPROVAL_EXPIRED = "approval_expired"
APPROVAL_WITHDRAWN = "approval_withdrawn"
MANDATE_CHANGED = "mandate_changed"
KITE_ANSWERED = "kite_answered"
STRATEGY_CREATED = "strategy_created"
STRATEGY_REFUSED = "strategy_refused"
STRATEGY_FIRED = "strategy_fired"
STRATEGY_CHANGED = "strategy_changed"
STRATEGY_PAUSED = "strategy_paused"
STRATEGY_RESUMED = "strategy_resumed"
STRATEGY_CANCELLED = "strategy_cancelled"
STRATEGY_ALERT = "strategy_alert"

# The verdict on a leg that passed at its whole size. Unlike `allow`, it lets nothing be sent.
VETTED = "vetted"

NULL = Raw(b"null")


class CallerTrace(Struct, frozen=True):
    """The caller's own word, so nothing is ever looked up or decided by it."""

    trace_id: str
    span_id: str
    sampled: bool


class Origin(Struct, frozen=True, omit_defaults=True):
    """Who asked, and from where."""

    caller: Caller
    address: str
    trace_id: str
    # `kite` or `mcp`, if the request came that way.
    via: str = ""
    caller_trace: CallerTrace | None = None


class Unparsed(Struct):
    """A body that was not SIR."""

    start: str
    sha256: str


class Approval(Struct, frozen=True):
    id: str
    by: str
    at_ms: int


class WholeData(Struct):
    manner: str
    # The SIR of each.
    legs: list[Raw]


class DecisionData(Struct, omit_defaults=True):
    origin: Origin
    idempotency_key: str
    reasons: tuple[Reason, ...]
    op: Op | None = None
    sir: Raw = NULL
    unparsed: Unparsed | None = None
    provenance: dict[str, str] | None = None
    # The exact bytes that policy judged. A denial made before policy has none.
    input: Raw = NULL
    policy_revision: str | None = None
    # Controls that did not apply. Those neither here nor in `reasons` passed.
    skipped: list[str] | None = None
    warnings: tuple[Reason, ...] = ()
    fingerprint: str | None = None
    instruction: Instruction | None = None
    row: Order | None = None
    # In a hold.
    approval_id: str | None = None
    expires_at_ms: int | None = None
    # In the decision that follows an approval.
    approval: Approval | None = None
    # In a decision on one leg of a whole strategy.
    whole: WholeData | None = None


class OutcomeData(Struct, omit_defaults=True):
    outcome: Outcome
    wire: Wire | None = None
    # Why an allowed request was not sent.
    reason: Reason | None = None


class UpdateData(Struct, omit_defaults=True):
    row: Row
    cause: str
    trades: list[Trade] | None = None


def about(order: Order, kind: str, at: datetime, data: object, *refs: str, decision_id: str = "") -> Entry:
    numbers = (order.tag, order.broker_order_id, order.exchange_order_id, *refs)
    return Entry(
        kind,
        at,
        data,
        client_id=order.client_id,
        order_id=order.order_id,
        decision_id=decision_id,
        symbol=order.ticket.symbol,
        algo_id=order.algo_id,
        refs=list(filter(None, numbers)),
    )


def update_entry(row: Row, at: datetime, cause: str, trades: list[Trade] | None = None) -> Entry:
    data = UpdateData(row, cause, trades)
    if isinstance(row, Order):
        return about(row, ORDER_UPDATE, at, data, *(trade.trade_id for trade in trades or ()))
    if isinstance(row, Earmark):
        return Entry(EARMARK_UPDATE, at, data, client_id=row.client_id, order_id=row.id)
    return Entry(ACCOUNT_UPDATE, at, data, client_id=row.client_id)


def gtt_entry(row: Order, at: datetime, cause: str) -> Entry:
    """A GTT can outlast the days that a rebuild reads, so its row is also kept under a kind that is read whole."""
    return Entry(GTT_KEPT, at, UpdateData(row, cause), client_id=row.client_id)


def staff_entry(kind: str, at: datetime, origin: Origin, reason: str, **details: object) -> Entry:
    data = {"origin": origin, "reason": reason, **details}
    client_id, order_id = (str(details.get(name) or "") for name in ("client_id", "order_id"))
    return Entry(kind, at, msgspec.to_builtins(data), client_id, order_id, refs=[origin.trace_id])
