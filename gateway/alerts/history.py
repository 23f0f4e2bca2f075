"""Recent alerts, and what became of each."""

from collections import defaultdict
from datetime import datetime

from pydantic import BaseModel
from sqlalchemy import Connection, select

from gateway.alerts.notices import Alert
from gateway.alerts.outbox import State
from gateway.alerts.tables import alerts, deliveries
from gateway.clock import from_ms
from gateway.directory.database import Database


class DeliveryView(BaseModel):
    destination: str
    state: State
    attempts: int
    next_attempt: datetime | None
    problem: str | None


class AlertView(BaseModel):
    id: str
    topic: str
    at: datetime
    title: str
    count: int
    items: list[str]
    deliveries: list[DeliveryView]


class History:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def recent(self, topic: str | None, size: int) -> list[AlertView]:
        """Newest first."""
        return await self._database.run(lambda connection: _recent(connection, topic, size))


def _recent(connection: Connection, topic: str | None, size: int) -> list[AlertView]:
    wanted = select(alerts).where(*([alerts.c.topic == topic] if topic else []))
    found = [Alert(*row) for row in connection.execute(wanted.order_by(alerts.c.at_ms.desc()).limit(size))]
    theirs = select(deliveries).where(deliveries.c.alert_id.in_([alert.id for alert in found]))
    by_alert = defaultdict(list)
    for alert_id, name, state, attempts, due_ms, problem in connection.execute(theirs):
        again = from_ms(due_ms) if due_ms else None
        by_alert[alert_id].append(
            DeliveryView(
                destination=name, state=state, attempts=attempts, next_attempt=again, problem=problem
            )
        )
    return [
        AlertView(
            id=alert.id,
            topic=alert.topic,
            at=from_ms(alert.at_ms),
            title=alert.title,
            count=alert.count,
            items=alert.items,
            deliveries=sorted(by_alert[alert.id], key=lambda each: each.destination),
        )
        for alert in found
    ]
