"""Stores a change to a person: journalled first, never leaving the firm without an admin, and ending their sessions."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import Connection, delete, insert, update

from gateway.clients.sign_off_store import end_all_asked_by
from gateway.journal.records import Origin
from gateway.refusals import CONFLICT, Refused
from gateway.rules.registrar import Registrar
from gateway.staff.person import Person, admins, lock_people, person_named
from gateway.staff.sessions import end_sessions_of
from gateway.staff.tables import invitations, people

# Run twice: to refuse or to word the record, and again under the lock.
Edit = Callable[[Connection, Person | None], Person]


class Change(Struct, frozen=True):
    kind: str
    name: str
    edit: Edit
    # What else belongs in the same transaction.
    then: Callable[[Connection], object] = lambda _: None
    keeps_an_admin: bool = True

    def plan(self, connection: Connection) -> tuple[Person | None, Person]:
        before = person_named(connection, self.name)
        after = self.edit(connection, before)
        steps_down = self.keeps_an_admin and before and before.is_active_admin and not after.is_active_admin
        if steps_down and sum(each.is_active_admin for each in admins(connection)) == 1:
            raise Refused(
                CONFLICT.because(f"{self.name} is the last admin who can sign in. Add another first.")
            )
        return before, after


@dataclass(frozen=True)
class Register:
    registrar: Registrar
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def make(self, change: Change, origin: Origin, reason: str, **details: object) -> Person:
        def write(connection: Connection) -> None:
            lock_people(connection)
            planned = change.plan(connection)
            if _record_of(*planned) != record:
                raise Refused(CONFLICT.because("Someone else changed this person at the same moment."))
            _store(connection, *planned)
            if _loses_standing(*planned):
                end_all_asked_by(connection, change.name, self.registrar.clock.now_ms())
            change.then(connection)

        async with self._turn:
            before, after = await self.registrar.database.run(change.plan)
            record = _record_of(before, after)
            await self.registrar.apply(change.kind, origin, reason, write, **record, **details)
        return after


def _record_of(before: Person | None, after: Person) -> dict[str, object]:
    shown = {"before": before and before.shown(), "after": after.shown()}
    return {"subject": {"name": after.name}, "client_id": after.client_id, **shown}


def _loses_standing(before: Person | None, after: Person) -> bool:
    return before is not None and (after.status != "active" or not set(before.roles) <= set(after.roles))


def _store(connection: Connection, before: Person | None, after: Person) -> None:
    if before is None:
        connection.execute(insert(people).values(asdict(after)))
        return
    if changed := {name: value for name, value in asdict(after).items() if value != getattr(before, name)}:
        connection.execute(update(people).where(people.c.name == after.name).values(changed))
    end_sessions_of(connection, after.name)
    if after.status != "invited":
        connection.execute(delete(invitations).where(invitations.c.person == after.name))
