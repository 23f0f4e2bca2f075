"""Engages and lifts kills, in as many of the three stores as are up."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

import msgspec
import structlog
from sqlalchemy import Connection
from sqlalchemy.dialects.postgresql import insert

from audit.record import Entry
from audit.store import JournalDown
from audit.writer import JournalWriter
from gateway.clock import Clock
from gateway.directory import tables
from gateway.directory.database import Database
from gateway.directory.directory import AGE_SECONDS_MAX, Directory
from gateway.errors import Unavailable
from gateway.journal.access import needing_journal
from gateway.journal.records import KILL_ENGAGED, Origin, staff_entry
from gateway.live.kill_log import KillEvent, KillLog, Passenger
from gateway.pipeline.gate import Gate
from gateway.refusals import NOT_FOUND, Refused
from gateway.rules.consent import Consent, signed
from killswitch.board import Board
from killswitch.switch import Kill

JOURNAL_PATIENCE_SECONDS = 0.5
NOT_ENGAGED = NOT_FOUND.because("No engaged kill switch has this ID.")

Value = TypeVar("Value")
log = structlog.get_logger()


@dataclass(frozen=True)
class Receipt:
    in_flight: list[Passenger]
    # Stores that did not confirm the kill. They get it when they are back.
    unconfirmed: list[str]


@dataclass(frozen=True)
class Switchboard:
    board: Board
    kill_log: KillLog
    gate: Gate
    database: Database
    directory: Directory
    journal: JournalWriter
    clock: Clock
    # Whether other processes may be using the same stores.
    is_shared: bool
    # Set on engaging, to prompt the work that follows.
    unstored: asyncio.Event = field(default_factory=asyncio.Event)
    unswept: asyncio.Event = field(default_factory=asyncio.Event)

    async def engage(self, kill: Kill, origin: Origin) -> Receipt:
        """Returns once every gate is shut and the kill would outlive a crash."""
        self.board.engage(kill)
        self.journal.append(self._entry(KILL_ENGAGED, kill, origin, kill.reason))
        log.warning("kill_engaged", kill_id=kill.id, scope=kill.scope, target=kill.target, mode=kill.mode)
        own_in_flight = list(self.gate.in_flight.values())
        with self.kill_log.right_of_way():
            in_redis = asyncio.create_task(_or_none(self.kill_log.add(KillEvent(engaged=kill))))
            in_journal = await self._store_durably(kill)
            in_flight = await in_redis
        unconfirmed = [
            name for name, answer in (("redis", in_flight), ("journal", in_journal)) if answer is None
        ]
        if unconfirmed:
            await self._fall_back_on_database(kill, unconfirmed)
        self.unstored.set()
        self.unswept.set()
        passengers = own_in_flight if in_flight is None else in_flight
        return Receipt([each for each in passengers if (kill.scope, kill.target) in each.scopes], unconfirmed)

    async def engaged(self, kill_id: str) -> Kill | None:
        """By the latest word of the stores."""
        await self.directory.refresh_promptly()
        with suppress(Unavailable):
            await self.kill_log.add()
        return self.board.engaged.get(kill_id)

    async def lift(self, kill_id: str, origin: Origin, reason: str, consent: Consent | None = None) -> Kill:
        """The journal comes first, and only the database's word makes a lift count.

        People lift through `Lifting`, which asks for the second person.
        """
        kill = await self.engaged(kill_id)
        if kill is None:
            raise Refused(NOT_ENGAGED)
        with needing_journal():
            await self.journal.flush()
            try:
                await self.journal.write(self._entry("kill_lifted", kill, origin, reason, consent))
                await self._store(kill, lifted=True, consent=consent)
            except (JournalDown, Unavailable, Refused):
                self.journal.append(self._entry("kill_lift_failed", kill, origin, reason))
                raise
        self.board.lift(kill_id)
        log.warning("kill_lifted", kill_id=kill_id)
        with suppress(Unavailable):
            await self.kill_log.add(KillEvent(lifted=kill_id))
        return kill

    async def store_missing(self) -> None:
        """Give the database each kill that it lacks."""
        for kill in list(self.board.engaged.values()):
            if kill.id not in self.directory.stored_kills:
                await self._store(kill, lifted=False)

    async def _store_durably(self, kill: Kill) -> bool | None:
        """None if the journal is in doubt. One that is merely busy is not waited for, if the database is quicker."""
        is_busy = self.journal.is_busy
        in_journal = asyncio.create_task(_or_none(self._flush()))
        if is_busy:
            in_database = asyncio.create_task(_or_none(self._store(kill, lifted=False)))
            await asyncio.wait((in_journal, in_database), return_when=asyncio.FIRST_COMPLETED)
            if not in_journal.done() and in_database.result():
                return True
        return await in_journal

    async def _fall_back_on_database(self, kill: Kill, unconfirmed: list[str]) -> None:
        try:
            await self._store(kill, lifted=False)
        except Unavailable:
            unconfirmed.append("postgres")
            if self.is_shared or "journal" in unconfirmed:
                detail = "the kill holds in this process, but could not be stored or shared. Engage it again"
                raise Unavailable(" and ".join(unconfirmed), detail) from None
        if self.is_shared and "redis" in unconfirmed:
            # By then, every other process has either read the kill from the database or stopped sending.
            await asyncio.sleep(AGE_SECONDS_MAX)

    async def _flush(self) -> bool:
        with needing_journal():
            async with asyncio.timeout(JOURNAL_PATIENCE_SECONDS):
                await self.journal.flush(at_once=True)
        return True

    async def _store(self, kill: Kill, *, lifted: bool, consent: Consent | None = None) -> bool:
        storing = insert(tables.kills).values(id=kill.id, kill=msgspec.to_builtins(kill), lifted=lifted)
        merged = {"lifted": tables.kills.c.lifted | lifted}
        storing = storing.on_conflict_do_update(index_elements=["id"], set_=merged)

        def write(connection: Connection) -> None:
            connection.execute(storing)
            if consent:
                consent.use(connection)

        await self.database.run(write)
        return True

    def _entry(
        self, kind: str, kill: Kill, origin: Origin, reason: str, consent: Consent | None = None
    ) -> Entry:
        entry = staff_entry(kind, self.clock.now(), origin, reason, kill=kill, **signed(consent))
        entry.client_id = kill.target if kill.scope == "client" else ""
        entry.refs.append(kill.id)
        return entry


async def _or_none(work: Awaitable[Value]) -> Value | None:
    try:
        return await work
    except (Unavailable, TimeoutError):
        return None
