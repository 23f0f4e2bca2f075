"""Where alerts go. Each change is journalled without its secrets."""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic import BaseModel
from sqlalchemy import Connection, delete, func, select
from sqlalchemy.dialects.postgresql import insert

from gateway.alerts import outbox
from gateway.alerts.conditions import take_turn
from gateway.alerts.notices import TEST, Alert, Notice
from gateway.alerts.senders import Sender
from gateway.alerts.tables import destinations
from gateway.alerts.targets import TARGET, Target
from gateway.ids import new_id
from gateway.journal.records import Origin
from gateway.refusals import CONFLICT, NOT_FOUND, Refused
from gateway.wiring.core import Core

DESTINATIONS_MAX = 20
CHANGED = "alert_destination_changed"


class DestinationView(BaseModel):
    name: str
    kind: str
    address: str
    topics: list[str]


class Destination(NamedTuple):
    view: DestinationView
    sealed: str

    def wants(self, topic: str) -> bool:
        return not self.view.topics or topic in self.view.topics


class Destinations:
    def __init__(self, core: Core, sender: Sender) -> None:
        self._core = core
        self._sender = sender
        self._followed = core.directory.follow(destinations, _read, dict[str, Destination]())

    @property
    def by_name(self) -> dict[str, Destination]:
        """As last read, so it is there in an outage too."""
        return self._followed.value

    async def send(self, destination: Destination, alert: Alert) -> str | None:
        opened = self._core.vault.unseal_bytes(destination.sealed)
        return await self._sender.send(TARGET.validate_json(opened) if opened else None, alert)

    async def put(
        self, origin: Origin, reason: str, name: str, target: Target, topics: Sequence[str]
    ) -> DestinationView:
        after = DestinationView(name=name, kind=target.kind, address=target.shown, topics=sorted(set(topics)))
        sealed = self._core.vault.seal_bytes(TARGET.dump_json(target))
        values = {"kind": after.kind, "shown": after.address, "topics": after.topics, "sealed": sealed}

        def write(connection: Connection) -> None:
            take_turn(connection)
            others = select(func.count()).where(destinations.c.name != name)
            if connection.execute(others).scalar_one() >= DESTINATIONS_MAX:
                raise Refused(CONFLICT.because(f"There can be at most {DESTINATIONS_MAX} destinations."))
            storing = insert(destinations).values(name=name, **values)
            connection.execute(storing.on_conflict_do_update(index_elements=["name"], set_=values))
            outbox.catch_up(connection, name, after.topics, self._core.clock.now_ms())

        await self._core.directory.refresh_promptly()
        await self._core.registrar.apply(CHANGED, origin, reason, write, **self._change(name, after))
        return after

    async def remove(self, origin: Origin, reason: str, name: str) -> DestinationView:
        def write(connection: Connection) -> None:
            take_turn(connection)
            connection.execute(delete(destinations).where(destinations.c.name == name))
            outbox.abandon(connection, name)

        removed = await self._named(name)
        await self._core.registrar.apply(CHANGED, origin, reason, write, **self._change(name, None))
        return removed.view

    async def test(self, origin: Origin, name: str) -> str | None:
        """One attempt, now. Returns what went wrong, if anything did."""
        notice = Notice(new_id(), f"{origin.caller.key_id} sent this to try the destination {name}.")
        alert = Alert.of(TEST, [notice], self._core.clock.now_ms())
        problem = await self.send(await self._named(name), alert)
        await self._core.database.run(lambda connection: outbox.post_tried(connection, alert, name, problem))
        return problem

    async def _named(self, name: str) -> Destination:
        await self._core.directory.refresh_promptly()
        if name not in self.by_name:
            raise Refused(NOT_FOUND.because("No alert destination has this name."))
        return self.by_name[name]

    def _change(self, name: str, after: DestinationView | None) -> dict[str, object]:
        before = self.by_name[name].view if name in self.by_name else None
        rest = [view and view.model_dump(exclude={"name"}) for view in (before, after)]
        return {"subject": {"name": name}, "before": rest[0], "after": rest[1]}


def _read(connection: Connection) -> dict[str, Destination]:
    return {
        row.name: Destination(
            DestinationView(name=row.name, kind=row.kind, address=row.shown, topics=row.topics), row.sealed
        )
        for row in connection.execute(select(destinations).order_by(destinations.c.name))
    }
