"""Signs checkpoints. Any number of processes may, since each builds on the newest or starts again."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import TypeVar

import structlog
from sqlalchemy import Connection

from audit.checkpoint import ORIGIN, Checkpoint, Span
from audit.record import Mark
from audit.signed import Signed, sign
from audit.store import JournalDown
from audit.survey import Survey
from audit.trail import Note
from audit.verify import BrokenChain
from audit.writer import JournalWriter
from gateway.clock import Clock
from gateway.directory.database import Database
from gateway.directory.vault import Vault
from gateway.errors import Unavailable
from gateway.journal.access import needing_journal
from gateway.journal.records import Origin
from gateway.proof import shelf
from gateway.proof.news import CLOCK_SLACK, new_spans
from gateway.proof.signing_key import SigningKey
from gateway.proof.standing import Standing
from gateway.refusals import CONFLICT, Refused
from gateway.rules.registrar import Registrar

SPANS_MAX = 64
TRIES = 10
# A running writer saves its mark twice a second.
MARK_WAITS = 12
MARK_WAIT_SECONDS = 0.25

Value = TypeVar("Value")

log = structlog.get_logger()


class Unsound(Unavailable):
    """The stored checkpoints or key were tampered with, so nothing is built on them."""

    def __init__(self, broken: BrokenChain) -> None:
        super().__init__("the checkpoints", broken.problem)
        self.broken = broken


@dataclass
class Checkpoints:
    install_id: str
    database: Database
    vault: Vault
    journal: JournalWriter
    survey: Survey
    registrar: Registrar
    clock: Clock
    # An embedded journal admits one process, so every other writer has ended.
    is_alone: bool = False
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    # Waiting for another process's lock must take only one of the connections that orders depend on.
    _one_connection: asyncio.Lock = field(default_factory=asyncio.Lock)
    _seen: Signed[Checkpoint] | None = None
    _surveyed_at: datetime | None = None
    # When a step last left no record unsigned, or else when the process started.
    covered_ms: int = field(init=False)

    def __post_init__(self) -> None:
        self.covered_ms = self.clock.now_ms()

    async def fresh(self) -> Signed[Checkpoint]:
        """A checkpoint that covers every record stored before the call. With nothing new, it is the last one."""
        return (await self.cover())[0]

    async def cover(self, tips: Mapping[str, int] | None = None) -> tuple[Signed[Checkpoint], Standing]:
        """`tips` are the newest records that the caller has seen of each writer, which saves looking."""
        async with self._turn:
            with suppress(JournalDown):
                await self.journal.flush()
            with needing_journal():
                return await self._cover(tips)

    async def standing(self) -> Standing:
        return await self._transact(lambda _, standing: standing)

    async def step(self) -> None:
        # An outage must not be signed as a gap. The writers' marks keep until it ends.
        await self.until_journal_works()
        _, standing = await self.cover()
        self.covered_ms = self.clock.now_ms()
        if self.is_alone and self.journal.stored and standing.has_open_writers(self.journal.writer):
            await self._close_earlier_writers()

    async def until_journal_works(self) -> None:
        while self.journal.problem:
            await asyncio.sleep(MARK_WAIT_SECONDS)

    async def finish(self) -> None:
        """At shutdown. Anything that is later added in this writer's name is forged."""
        with needing_journal():
            await self.journal.flush()
        writer, ends = self.journal.writer, self.journal.sealed
        await self.database.run(lambda connection: shelf.close_writer(connection, writer, ends))
        await self.cover({})

    async def rotate(self, origin: Origin, reason: str) -> SigningKey:
        """The old key signs a checkpoint that names the new, and the new signs the next."""
        old = (await self.cover())[1].key
        new = SigningKey.following(old.line)

        def hand_over(connection: Connection) -> None:
            standing = self._read(connection)
            if standing.key.public != old.public:
                raise Refused(CONFLICT.because("Someone else rotated the key at the same moment."))
            last = self._append(connection, standing.newest, old, next_key=new.public)
            self._append(connection, last, new)
            new.store(connection, self.vault)

        await self.registrar.apply(
            "signing_key_rotated", origin, reason, hand_over, before=old.public, after=new.public
        )
        return new

    async def expire(self, before: datetime) -> None:
        """Signs the point from which the journal is still whole."""

        def state(connection: Connection, standing: Standing) -> None:
            if standing.expired_before is None or standing.expired_before < before:
                self._append(connection, standing.newest, standing.key, expired_before=before)

        await self._transact(state)

    async def _cover(self, seen: Mapping[str, int] | None) -> tuple[Signed[Checkpoint], Standing]:
        journal = self.journal
        # Only once this writer has stored a record are an earlier run's spooled rows sure to be in.
        is_settled, notes = journal.stored is not None, journal.trail.earlier()
        noted = await self._heed(notes)
        standing = await self.standing()
        if seen is None or standing.newest is None:
            seen = await self._look_for_tips(is_first=standing.newest is None)
        tips = {writer: seq for writer, seq in seen.items() if writer != journal.writer}
        for attempt in range(MARK_WAITS + TRIES):
            base = standing.with_marks(journal.writer, journal.stored, noted)
            if attempt < MARK_WAITS and base.awaits_marks(tips):
                await asyncio.sleep(MARK_WAIT_SECONDS)
            elif done := await self._sign(base, await new_spans(self.survey, base, tips)):
                for note in notes if is_settled else ():
                    journal.trail.forget(note)
                return done
            standing = await self.standing()
        raise Unavailable("the checkpoints", "other processes kept signing first")

    async def _close_earlier_writers(self) -> None:
        """After a power cut or an upgrade. While a chain is open, a forged end of it would be adopted."""
        with needing_journal():
            census = await self.survey.census()
        await self.cover(census.tips)
        await self.database.run(
            lambda connection: shelf.close_writers(connection, but_for=self.journal.writer)
        )

    async def _heed(self, notes: list[Note]) -> list[Mark]:
        """Closes the earlier runs' chains, and gives each one's newest record that is known to be stored."""

        def close(connection: Connection) -> None:
            for note in (note for note in notes if note.is_final):
                shelf.close_writer(connection, note.offered.writer, note.offered.seq)

        if not notes:
            return []
        await self.database.run(close)
        missing = await self.survey.missing([note.offered for note in notes])
        return [mark for note in notes if (mark := note.stored if note.offered in missing else note.offered)]

    async def _look_for_tips(self, *, is_first: bool) -> dict[str, int]:
        now, last = self.clock.now(), self._surveyed_at
        census = await self.survey.census(None if is_first or not last else min(now, last) - CLOCK_SLACK)
        self._surveyed_at = now
        return census.tips

    async def _sign(self, base: Standing, spans: list[Span]) -> tuple[Signed[Checkpoint], Standing] | None:
        """None if another process has signed meanwhile."""
        if base.newest and not spans:
            return base.newest, base

        def append(connection: Connection, standing: Standing) -> tuple[Signed[Checkpoint], Standing] | None:
            if standing.number != base.number:
                return None
            newest = self._append(connection, standing.newest, standing.key, spans[:SPANS_MAX])
            for start in range(SPANS_MAX, len(spans), SPANS_MAX):
                newest = self._append(connection, newest, standing.key, spans[start : start + SPANS_MAX])
            return newest, self._read(connection)

        if done := await self._transact(append):
            self._seen = done[0]
            for span in (span for span in spans if not span.root):
                log.error("records_not_as_written", writer=span.writer, first=span.first, last=span.last)
        return done

    def _append(
        self,
        connection: Connection,
        last: Signed[Checkpoint] | None,
        key: SigningKey,
        spans: Sequence[Span] = (),
        next_key: str | None = None,
        expired_before: datetime | None = None,
    ) -> Signed[Checkpoint]:
        said = Checkpoint(
            install_id=self.install_id,
            key=key.public,
            at=self.clock.now(),
            number=last.said.number + 1 if last else 1,
            previous=last.digest if last else ORIGIN,
            spans=list(spans),
            next_key=next_key or key.public,
            expired_before=expired_before or (last.said.expired_before if last else None),
        )
        signed = sign(said, key.private)
        shelf.store(connection, signed)
        return signed

    async def _transact(self, work: Callable[[Connection, Standing], Value]) -> Value:
        def run(connection: Connection) -> Value:
            standing = self._read(connection)
            # Read under the lock, so this is no older than what was seen before.
            self._seen = standing.newest
            return work(connection, standing)

        async with self._one_connection:
            return await self.database.run(run, shelf.PATIENCE_SECONDS)

    def _read(self, connection: Connection) -> Standing:
        try:
            standing, seen = Standing.read(connection, self.vault), self._seen
            if seen and shelf.lines_between(connection, seen.said.number, seen.said.number) != [seen.line]:
                raise BrokenChain(f"checkpoint {seen.said.number} was removed from the database, or replaced")
        except BrokenChain as broken:
            raise Unsound(broken) from None
        return standing
