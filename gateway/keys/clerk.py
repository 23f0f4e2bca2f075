"""Makes a change whose rules span several rows, so that two at once cannot both pass them."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection, Table, text

from gateway.directory.directory import POLL_SECONDS
from gateway.journal.records import Origin
from gateway.keys.rows import Stored
from gateway.refusals import CONFLICT, SECOND_PERSON_NEEDED, Refused
from gateway.rules.registrar import Registrar


class Edit(NamedTuple):
    # Stored in this order. With none, nothing is recorded.
    rows: Sequence[Stored]
    # For the journal.
    details: dict[str, object]


@dataclass(frozen=True)
class Clerk:
    registrar: Registrar
    # Whether other processes may be using the same stores.
    is_shared: bool

    async def change(
        self, kind: str, origin: Origin, reason: str, table: Table, plan: Callable[[Connection], Edit]
    ) -> None:
        """`plan` runs for the journal's record, and again with the table locked."""

        def write(connection: Connection) -> None:
            connection.execute(text(f"LOCK TABLE {table.name} IN SHARE ROW EXCLUSIVE MODE"))
            if plan(connection) != edit:
                raise Refused(CONFLICT.because("Someone else changed this at the same moment."))
            for row in edit.rows:
                row.store(connection)

        edit = await self.registrar.database.run(plan)
        if edit.rows:
            await self.registrar.apply(kind, origin, reason, write, **edit.details)

    async def let_others_read(self) -> None:
        """Before a token is handed out, since its first use may reach another process."""
        if self.is_shared:
            await asyncio.sleep(2 * POLL_SECONDS)


def require_person(origin: Origin, deed: str) -> None:
    if not origin.caller.person:
        raise Refused(SECOND_PERSON_NEEDED.because(f"Only a person who has signed in can {deed}."))
