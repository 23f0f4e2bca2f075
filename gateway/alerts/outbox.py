"""Alerts and their deliveries in the database. Each function is one transaction's work."""

from typing import Any, Literal, NamedTuple, TypeAlias

from msgspec.structs import asdict
from sqlalchemy import Connection, Select, any_, delete, func, literal, select, update
from sqlalchemy.dialects.postgresql import Insert, insert

from gateway.alerts.conditions import take_turn
from gateway.alerts.notices import EVENTS, Alert, Notice
from gateway.alerts.tables import alerts, conditions, deliveries, destinations

# After a burst of this many in a minute, a topic's notices gather for the gap between its alerts.
BURST = 5
BURST_MS = 60_000
GAP_MS = 15_000
# Longer than an attempt can take. If its process dies, another then tries.
CLAIM_MS = 30_000
RETRY_MS_MAX = 600_000
GIVE_UP_MS = 24 * 3_600_000
KEPT_MS = 30 * 24 * 3_600_000
STANDING_MAX = 20

State: TypeAlias = Literal["pending", "delivered", "failed"]


class Claim(NamedTuple):
    alert: Alert
    attempts: int


def retry_ms(attempts: int) -> int:
    return min(1_000 << min(attempts - 1, 20), RETRY_MS_MAX)


def gather(connection: Connection, now_ms: int) -> None:
    """Makes one alert of each topic's untold notices."""
    untold = conditions.c.alert_id.is_(None)
    topics = select(conditions.c.topic, func.bool_or(conditions.c.urgent)).where(untold)
    for topic, is_urgent in connection.execute(topics.group_by(conditions.c.topic)).all():
        take_turn(connection)
        if not is_urgent and _is_storm(connection, topic, now_ms):
            continue
        these = untold & (conditions.c.topic == topic)
        found = connection.execute(select(*conditions.c["key", "text", "urgent"]).where(these))
        if notices := [Notice(*row) for row in found]:
            alert = Alert.of(topic, notices, now_ms)
            connection.execute(update(conditions).where(these).values(alert_id=alert.id))
            post(connection, alert)


def post(connection: Connection, alert: Alert) -> None:
    connection.execute(insert(alerts).values(asdict(alert)).on_conflict_do_nothing())
    topics = destinations.c.topics
    wants_it = (func.cardinality(topics) == 0) | (literal(alert.topic) == any_(topics))
    due = select(literal(alert.id), destinations.c.name, literal("pending"), literal(0), literal(alert.at_ms))
    connection.execute(_queueing(due.where(wants_it)).on_conflict_do_nothing())


def post_tried(connection: Connection, alert: Alert, name: str, problem: str | None) -> None:
    """For an alert whose only attempt has been made."""
    connection.execute(insert(alerts).values(asdict(alert)))
    tried = {"state": "failed" if problem else "delivered", "attempts": 1, "problem": problem}
    connection.execute(insert(deliveries).values(alert_id=alert.id, destination=name, **tried))


def catch_up(connection: Connection, name: str, topics: list[str], now_ms: int) -> None:
    """A new destination is told of what is still so."""
    standing = select(conditions.c.alert_id).where(conditions.c.topic.not_in(EVENTS))
    due = select(alerts.c.id, literal(name), literal("pending"), literal(0), literal(now_ms))
    due = due.where(alerts.c.id.in_(standing), *([alerts.c.topic.in_(topics)] if topics else []))
    queueing = _queueing(due.order_by(alerts.c.at_ms.desc()).limit(STANDING_MAX))
    # An earlier destination may have had this name.
    again = {"state": "pending", "attempts": 0, "due_ms": now_ms, "problem": None}
    connection.execute(queueing.on_conflict_do_update(index_elements=["alert_id", "destination"], set_=again))


def abandon(connection: Connection, name: str) -> None:
    pending = (deliveries.c.destination == name) & deliveries.c.due_ms.is_not(None)
    ended = {"state": "failed", "due_ms": None, "problem": "the destination was removed"}
    connection.execute(update(deliveries).where(pending).values(ended))


def due_destinations(connection: Connection, now_ms: int) -> list[str]:
    due = select(deliveries.c.destination).where(deliveries.c.due_ms <= now_ms)
    return list(connection.scalars(due.distinct()))


def claim(connection: Connection, name: str, now_ms: int) -> Claim | None:
    due = select(deliveries.c.attempts, alerts).join(alerts)
    due = due.where(deliveries.c.destination == name, deliveries.c.due_ms <= now_ms)
    first = due.order_by(deliveries.c.attempts, alerts.c.at_ms).limit(1)
    row = connection.execute(first.with_for_update(of=deliveries, skip_locked=True)).first()
    if row is None:
        return None
    claimed = Claim(Alert(*row[1:]), row.attempts + 1)
    _change(connection, claimed.alert, name, attempts=claimed.attempts, due_ms=now_ms + CLAIM_MS)
    return claimed


def settle(connection: Connection, claimed: Claim, name: str, problem: str | None, now_ms: int) -> None:
    state: State = "pending" if now_ms < claimed.alert.at_ms + GIVE_UP_MS else "failed"
    state = state if problem else "delivered"
    due_ms = now_ms + retry_ms(claimed.attempts) if state == "pending" else None
    _change(
        connection,
        claimed.alert,
        name,
        state=state,
        attempts=claimed.attempts,
        due_ms=due_ms,
        problem=problem,
    )


def prune(connection: Connection, now_ms: int) -> None:
    connection.execute(delete(alerts).where(alerts.c.at_ms < now_ms - KEPT_MS))


def _is_storm(connection: Connection, topic: str, now_ms: int) -> bool:
    recent = (alerts.c.topic == topic) & (alerts.c.at_ms > now_ms - BURST_MS)
    count, newest_ms = connection.execute(select(func.count(), func.max(alerts.c.at_ms)).where(recent)).one()
    return bool(count >= BURST and newest_ms > now_ms - GAP_MS)


def _queueing(rows: Select[*tuple[Any, ...]]) -> Insert:
    return insert(deliveries).from_select(["alert_id", "destination", "state", "attempts", "due_ms"], rows)


def _change(connection: Connection, alert: Alert, name: str, **values: object) -> None:
    this = (deliveries.c.alert_id == alert.id) & (deliveries.c.destination == name)
    connection.execute(update(deliveries).where(this, deliveries.c.state == "pending").values(values))
