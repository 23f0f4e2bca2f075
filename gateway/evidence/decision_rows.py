"""A decision as one row of a table, with what became of it and of its order."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from brokers.money import format_money
from gateway.book.rows import Order
from gateway.evidence.columns import Columns, Row, in_ist, texts
from gateway.journal.history import History

COLUMNS: Columns = {
    "at": "time",
    **texts("client_id verdict op exchange symbol side product order_type"),
    "quantity": "number",
    "price": "money",
    "trigger_price": "money",
    **texts("codes reasons outcome order_state"),
    "order_filled": "number",
    "order_filled_value": "money",
    **texts("order_id broker_order_id exchange_order_id trade_ids algo_id strategy_id key_id address"),
    **texts("idempotency_key trace_id decision_id policy_revision claimed_user_message claimed_agent_output"),
}


def decision_rows(decisions: Sequence[bytes], sequels: Sequence[bytes]) -> Iterator[Row]:
    """`sequels` are the outcomes and updates of the decisions' orders."""
    history, trade_ids = History(), defaultdict[str, dict[str, None]](dict)
    history.take([*decisions, *sequels])
    orders = {order.order_id: order for order in history.orders()}
    for sequel in map(msgspec.json.decode, sequels):
        for trade in sequel["data"].get("trades") or ():
            trade_ids[sequel["order_id"]][trade["trade_id"]] = None
    for record in map(msgspec.json.decode, decisions):
        row = _asked(record) | _terms(record["data"])
        # A denial can name any order at all, another client's included.
        if record["verdict"] == "allow" and (order := orders.get(record["order_id"])):
            outcome = history.outcomes.get(record["decision_id"])
            row["outcome"] = outcome[0].result if outcome else "unknown"
            row |= _fate(order) | {"trade_ids": "; ".join(trade_ids[order.order_id])}
        yield {name: row.get(name) for name in COLUMNS}


def _asked(record: dict[str, Any]) -> dict[str, Any]:
    data = record["data"]
    origin, claimed = data["origin"], data.get("provenance") or {}
    return record | {
        "at": in_ist(record["at"]),
        "codes": " ".join(record.get("codes", ())),
        "reasons": " ".join(reason["message"] for reason in data["reasons"]),
        **{name: data.get(name) for name in ("op", "idempotency_key", "policy_revision")},
        "key_id": origin["caller"]["key_id"],
        "address": origin["address"],
        "trace_id": origin["trace_id"],
        "claimed_user_message": claimed.get("user_message"),
        "claimed_agent_output": claimed.get("agent_output"),
    }


def _terms(data: dict[str, Any]) -> dict[str, Any]:
    """As they were to be sent, or else as policy judged them, or else as the caller gave them."""
    asked = (data.get("sir") or {}).get("args", {})
    known = (data.get("instruction") or {}).get("ticket") or (data.get("input") or {}).get("order")
    terms = {
        name: (known or asked).get(name)
        for name in ("exchange", "symbol", "side", "product", "order_type", "quantity")
    }
    for name, asked_as in (("price", "limit_price"), ("trigger_price", "trigger_price")):
        terms[name] = format_money(known[name]) if known and known.get(name) else asked.get(asked_as)
    return terms


def _fate(order: Order) -> dict[str, Any]:
    return {
        "order_state": order.state,
        "order_filled": order.filled,
        "order_filled_value": format_money(order.filled_value),
        "broker_order_id": order.broker_order_id,
        "exchange_order_id": order.exchange_order_id,
    }
