"""Notices a journal that has lost records, or is not this install's, and then keeps the writer out of it."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime

import msgspec
import structlog
from sqlalchemy import Connection as Transaction
from sqlalchemy import select, update
from sqlalchemy.dialects.postgresql import insert

from audit.instants import EPOCH, to_us
from audit.query import Filter, JournalReader
from audit.store import Connection, JournalDown
from audit.writer import JournalWriter, Mark
from gateway.clock import Clock
from gateway.directory import tables
from gateway.directory.database import Database
from gateway.errors import Unavailable
from gateway.journal.access import needing_journal
from gateway.journal.records import Origin, staff_entry
from gateway.proof import shelf
from gateway.refusals import CONFLICT, Refused

WRITER_STARTED = "writer_started"
MARKS_CHECKED_MAX = 200
EXPIRY_LOOK_SECONDS = 0.5

_LOST = "records that were stored are gone, so it may have been emptied or replaced"

log = structlog.get_logger()


class JournalWatch:
    """PostgreSQL keeps a mark of each writer's newest stored record. The journal must hold them all."""

    def __init__(
        self, connection: Connection, writer: JournalWriter, database: Database, clock: Clock, install_id: str
    ) -> None:
        # Why the journal could not be read at the last check.
        self.problem: str | None = None
        self.before_accepting: list[Callable[[], Awaitable[None]]] = []
        self._connection = connection
        self._reader = JournalReader(connection)
        self._writer = writer
        self._database = database
        self._clock = clock
        self._install_id = install_id
        self._is_sound = False
        self._is_lost = False
        self._kept_from = EPOCH
        self._verified: list[Mark] = []
        self._saved: Mark | None = None
        writer.hold("it has not been checked yet")

    async def check(self) -> None:
        """A newer mark alone would not do: it could have been written after the journal was emptied."""
        if not self._is_sound:
            await self.check_whole()
            return
        newest = self._writer.stored
        marks = [*self._verified, *([newest] if newest else [])]
        if await self._are_missing(marks):
            return
        marks = [mark for mark in marks if mark.at >= self._kept_from]
        self._verified = [*marks[:1], *marks[-1:]]
        await self.save_mark()

    async def check_whole(self) -> None:
        """Raises `Unavailable` unless the journal holds all that any writer is known to have stored."""
        marks, self._kept_from = await self._database.run(_read_marks)
        marks += self._verified
        if await self._are_missing(marks):
            raise Unavailable("journal", _LOST)
        if self._is_sound:
            return
        with needing_journal():
            await self._prepare_table()
            starts, _ = await self._reader.page(Filter([WRITER_STARTED]), 1)
            if starts and msgspec.json.decode(starts[0])["data"]["install_id"] != self._install_id:
                self._writer.hold("it belongs to another install")
                raise Unavailable("journal", "it belongs to another install")
        writer, now = self._writer.writer, self._clock.now()
        await self._database.run(lambda transaction: shelf.enrol(transaction, writer, now))
        self._verified = [mark for mark in marks if mark.at >= self._kept_from][:1]
        self._is_sound, self._is_lost = True, False
        self._writer.hold(None)

    async def save_mark(self) -> None:
        mark = self._writer.stored
        if mark and mark != self._saved:
            values = {"at_us": to_us(mark.at), "seq": mark.seq, "hash": mark.hash}
            saving = insert(tables.journal_writers).values(writer=mark.writer, **values)
            saving = saving.on_conflict_do_update(index_elements=["writer"], set_=values)
            await self._database.run(lambda transaction: transaction.execute(saving))
            self._saved = mark

    async def accept_loss(self, origin: Origin, reason: str) -> None:
        """Staff have decided to go on without the lost records."""
        if not self._is_lost:
            raise Refused(CONFLICT.because("The journal is not known to have lost records."))
        for step in self.before_accepting:
            await step()
        accepting = update(tables.install).values(journal_lost_before_ms=self._clock.now_ms())
        await self._database.run(lambda transaction: transaction.execute(accepting))
        self._writer.append(staff_entry("journal_loss_accepted", self._clock.now(), origin, reason))
        await self.check_whole()

    async def _prepare_table(self) -> None:
        try:
            await self._connection.create_table()
        except JournalDown as error:
            self._writer.hold(str(error))
            raise

    async def _are_missing(self, marks: list[Mark]) -> bool:
        try:
            missing = await self._reader.missing([mark for mark in marks if mark.at >= self._kept_from])
        except JournalDown as error:
            self.problem = str(error)
            if not self._is_sound:
                self._writer.hold(str(error))
            raise Unavailable("journal", str(error)) from None
        self.problem = None
        if missing and self._is_sound:
            # Their month may have just expired.
            with suppress(Unavailable):
                self._kept_from = await self._database.run(shelf.kept_from, EXPIRY_LOOK_SECONDS)
            missing = [mark for mark in missing if mark.at >= self._kept_from]
        if missing:
            if not self._is_lost:
                log.error("journal_lost_records", writer=missing[0].writer, seq=missing[0].seq)
            self._verified = [*missing[:1], *marks[-1:]]
            self._is_sound, self._is_lost = False, True
            self._writer.hold(_LOST)
        return bool(missing)


def _read_marks(transaction: Transaction) -> tuple[list[Mark], datetime]:
    """The oldest writer's mark, and those of the newest."""
    kept_from = shelf.kept_from(transaction)
    writers = tables.journal_writers
    since = select(writers).where(writers.c.at_us >= to_us(kept_from))
    rows = [
        *transaction.execute(since.order_by(writers.c.at_us).limit(1)),
        *transaction.execute(since.order_by(writers.c.at_us.desc()).limit(MARKS_CHECKED_MAX)),
    ]
    return shelf.marks_in(rows), kept_from
