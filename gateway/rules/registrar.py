"""Makes a staff change: into the journal first, with what stood before, and then into the database."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec
from sqlalchemy import Connection, Table, delete, select, text
from sqlalchemy.dialects.postgresql import insert

from audit.record import Entry
from audit.writer import JournalWriter
from gateway.clock import Clock
from gateway.directory.database import Database
from gateway.directory.directory import Directory
from gateway.errors import Unavailable
from gateway.journal.access import needing_journal
from gateway.journal.records import Origin, staff_entry
from gateway.refusals import CONFLICT, Refused
from gateway.rules.consent import Consent, signed
from gateway.rules.snapshot import Batch, RowRecord, Snapshot

CHANGE_SECONDS_MAX = 20.0

Values = dict[str, Any]


@dataclass(frozen=True)
class Registrar:
    database: Database
    directory: Directory
    journal: JournalWriter
    clock: Clock
    # Held from reading a row until its change is stored, so that only another process can conflict.
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def change_row(
        self,
        kind: str,
        origin: Origin,
        reason: str,
        table: Table,
        key: Mapping[str, str],
        edit: Callable[[Values | None], Values | None],
        consent: Consent | None = None,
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

        async with self.turn:
            before = await self.database.run(read)
            after = edit(before)
            if after != before:
                details = {"subject": dict(key), "before": before, "after": after}
                await self._apply_one(kind, origin, reason, write, details, consent)
        return after

    async def apply(
        self, kind: str, origin: Origin, reason: str, write: Callable[[Connection], object], **details: object
    ) -> None:
        await self._apply_one(kind, origin, reason, write, details, None)

    async def snapshot(self, likenesses: str) -> Snapshot:
        return await self.database.run(lambda db: Snapshot.read(db, likenesses), CHANGE_SECONDS_MAX)

    async def apply_batch(
        self,
        kind: str,
        origin: Origin,
        reason: str,
        batch: Batch,
        judged_against: Snapshot,
        consent: Consent | None = None,
        totals: Mapping[str, object] | None = None,
    ) -> None:
        """With `totals`, a record of the batch as a whole comes before those of its rows."""
        shared = msgspec.to_builtins({"origin": origin, "reason": reason, **signed(consent)})

        def entry_of(row: RowRecord) -> Entry:
            data = shared | {"subject": row.subject, "before": row.before, "after": row.after}
            return Entry(row.kind, self.clock.now(), data, row.client_id, refs=[origin.trace_id])

        async def record() -> None:
            if totals:
                self.journal.append(
                    staff_entry(kind, self.clock.now(), origin, reason, **totals, **signed(consent))
                )
            # One insert at a time, so that an order's record never queues behind more than that.
            for lot in batch.records:
                for row in msgspec.json.decode(lot, type=list[RowRecord]):
                    self.journal.append(entry_of(row))
                await self.journal.flush()

        if batch.records:
            await self._commit(
                kind, origin, reason, record, lambda db: batch.write(db, judged_against), consent
            )

    async def _apply_one(
        self,
        kind: str,
        origin: Origin,
        reason: str,
        write: Callable[[Connection], object],
        details: Mapping[str, object],
        consent: Consent | None,
    ) -> None:
        entry = staff_entry(kind, self.clock.now(), origin, reason, **details, **signed(consent))
        await self._commit(kind, origin, reason, lambda: self.journal.write(entry), write, consent)

    async def _commit(
        self,
        kind: str,
        origin: Origin,
        reason: str,
        record: Callable[[], Awaitable[None]],
        write: Callable[[Connection], object],
        consent: Consent | None,
    ) -> None:
        def transact(connection: Connection) -> None:
            write(connection)
            if consent:
                consent.use(connection)

        if self.journal.problem:
            raise Unavailable("journal", self.journal.problem)
        try:
            with needing_journal():
                await record()
            await self.database.run(transact, CHANGE_SECONDS_MAX)
        except (Unavailable, Refused):
            self.journal.append(staff_entry("change_failed", self.clock.now(), origin, reason, change=kind))
            raise
        await self.directory.refresh_promptly()
