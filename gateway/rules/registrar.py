"""Makes a staff change: into the journal first, with what stood before, and then into the database."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, Table, delete, select, text
from sqlalchemy.dialects.postgresql import insert

from audit.writer import JournalWriter
from gateway.clock import Clock
from gateway.directory.database import Database
from gateway.directory.directory import Directory
from gateway.errors import Unavailable
from gateway.journal.access import needing_journal
from gateway.journal.records import Origin, staff_entry
from gateway.refusals import CONFLICT, Refused

CHANGE_SECONDS_MAX = 20.0

Values = dict[str, Any]


@dataclass(frozen=True)
class Registrar:
    database: Database
    directory: Directory
    journal: JournalWriter
    clock: Clock
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def change_row(
        self,
        kind: str,
        origin: Origin,
        reason: str,
        table: Table,
        key: Mapping[str, str],
        edit: Callable[[Values | None], Values | None],
    ) -> Values | None:
        """`edit` is given the row's other columns, or None if there is no row, and gives them back likewise."""
        where = [table.c[name] == value for name, value in key.items()]

        def read(connection: Connection) -> Values | None:
            row = connection.execute(select(table).where(*where)).mappings().first()
            return None if row is None else {str(name): row[name] for name in row if name not in key}

        def write(connection: Connection) -> None:
            # Also covers a row that does not exist yet, which no row lock would.
            connection.execute(text(f"LOCK TABLE {table.name} IN SHARE ROW EXCLUSIVE MODE"))
            if read(connection) != before:
                raise Refused(CONFLICT.because("Someone else changed this at the same moment."))
            if after is None:
                connection.execute(delete(table).where(*where))
            else:
                storing = insert(table).values(**key, **after)
                connection.execute(storing.on_conflict_do_update(index_elements=list(key), set_=after))

        async with self._turn:
            before = await self.database.run(read)
            after = edit(before)
            if after != before:
                await self.apply(kind, origin, reason, write, subject=dict(key), before=before, after=after)
        return after

    async def apply(
        self, kind: str, origin: Origin, reason: str, write: Callable[[Connection], object], **details: object
    ) -> None:
        if self.journal.problem:
            raise Unavailable("journal", self.journal.problem)
        try:
            with needing_journal():
                await self.journal.write(staff_entry(kind, self.clock.now(), origin, reason, **details))
            await self.database.run(write, CHANGE_SECONDS_MAX)
        except (Unavailable, Refused):
            self.journal.append(staff_entry("change_failed", self.clock.now(), origin, reason, change=kind))
            raise
        await self.directory.refresh_promptly()
