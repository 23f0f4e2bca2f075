"""What has been noticed, kept in the database so that each thing is told once, whoever sees it."""

from collections.abc import Collection, Sequence

from sqlalchemy import ARRAY, Boolean, Connection, Text, any_, delete, func, literal, select, update
from sqlalchemy.dialects.postgresql import insert

from gateway.alerts.notices import Notice, plain
from gateway.alerts.tables import conditions

_LOCK = func.hashtext("alerts")


def take_turn(connection: Connection) -> None:
    """Until the transaction ends. Processes that change thousands of the same rows would deadlock."""
    connection.execute(select(func.pg_advisory_xact_lock(_LOCK)))


def note(
    connection: Connection, topic: str, notices: Sequence[Notice], now_ms: int, alert_id: str | None = None
) -> None:
    """Those that are new will be told, unless `alert_id` says that they have been."""
    take_turn(connection)
    rows = select(
        literal(topic),
        func.unnest(literal([each.key for each in notices], ARRAY(Text))),
        func.unnest(literal([plain(each.text) for each in notices], ARRAY(Text))),
        func.unnest(literal([each.urgent for each in notices], ARRAY(Boolean))),
        literal(now_ms),
        literal(alert_id, Text),
    )
    noting = insert(conditions).from_select(list(conditions.c), rows)
    seen = {"seen_ms": now_ms, "alert_id": func.coalesce(conditions.c.alert_id, noting.excluded.alert_id)}
    connection.execute(noting.on_conflict_do_update(index_elements=["topic", "key"], set_=seen))


def keys_of(connection: Connection, topic: str) -> set[str]:
    return set(connection.scalars(select(conditions.c.key).where(conditions.c.topic == topic)))


def confirm(connection: Connection, topic: str, keys: Collection[str], now_ms: int) -> set[str]:
    """Marks these as still so, and returns those that had a row."""
    take_turn(connection)
    these = (conditions.c.topic == topic) & (conditions.c.key == any_(literal(list(keys), ARRAY(Text))))
    confirming = update(conditions).where(these).values(seen_ms=now_ms).returning(conditions.c.key)
    return set(connection.scalars(confirming))


def rearm(connection: Connection, topic: str, unseen_since_ms: int) -> None:
    take_turn(connection)
    is_over = (conditions.c.seen_ms < unseen_since_ms) & conditions.c.alert_id.is_not(None)
    connection.execute(delete(conditions).where(conditions.c.topic == topic, is_over))
