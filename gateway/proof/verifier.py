"""Checks the live journal against the checkpoints."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import structlog
from sqlalchemy import Connection, func, select

from audit.census import Census, Extent
from audit.checkpoint import Checkpoint, Lineage, Span, read_checkpoints
from audit.copies import Copies, copies_in
from audit.findings import copies_text, failure_text, first_bad, outcome_text, period_text
from audit.instants import from_us, to_us
from audit.losses import NO_LOSSES
from audit.pieces import Piece, Tally, check_pieces, extents_of, pieces_of
from audit.signed import Signed
from audit.survey import Survey
from audit.verify import BrokenChain, bad_record
from gateway.journal.access import needing_journal
from gateway.offload import offload
from gateway.proof import shelf
from gateway.proof.checkpoints import Checkpoints, Unsound
from gateway.proof.effort import hashing
from gateway.proof.losses import read_losses
from gateway.proof.standing import Standing
from gateway.proof.tables import spans
from gateway.proof.verification import Verification

BATCH_RECORDS = 16_384
# A signature takes about as long to check as this many records.
SIGNATURE_RECORDS = 40

log = structlog.get_logger()


@dataclass
class Verifier:
    checkpoints: Checkpoints
    survey: Survey
    copies_dir: Path | None
    # The last result. One that is not ok stays until a check of at least the same period passes.
    latest: Verification | None = None
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def verify(self, since: datetime | None = None, before: datetime | None = None) -> Verification:
        async with self._turn:
            found = await self._verify(since, before)
        if found.first_bad:
            log.error("verification_failed", problem=found.first_bad.problem)
        last = self.latest
        if last is None or last.ok or found.covers(last) or (found.first_bad and not last.first_bad):
            self.latest = found
        return found

    async def _verify(self, since: datetime | None, before: datetime | None) -> Verification:
        check = _Pass(self.checkpoints, self.survey, since, before)
        try:
            with needing_journal():
                await check.run(self.copies_dir if since is None else None)
        except Unsound as unsound:
            return check.result(unsound.broken)
        except BrokenChain as broken:
            if await check.was_overtaken():
                return await self._verify(since, before)
            return check.result(broken)
        return check.result(None)


class _Pass:
    def __init__(
        self, checkpoints: Checkpoints, survey: Survey, since: datetime | None, before: datetime | None
    ) -> None:
        self.since = since
        self.before = before
        self._checkpoints = checkpoints
        self._survey = survey
        self._at = checkpoints.clock.now()
        self._newest = 0
        self._expired_before: datetime | None = None
        self._losses = NO_LOSSES
        self._tally = Tally()
        self._lineage = Lineage()
        self._copies: Copies | None = None
        # The numbers of the first and last record checked, for each writer.
        self._walked: dict[str, tuple[int, int]] = {}

    async def run(self, copies_dir: Path | None) -> None:
        self._expired_before = (await self._checkpoints.standing()).expired_before
        # Copies and rows are looked at before signing, so whatever is then left unsigned is not merely new.
        if copies_dir:
            self._copies = await offload(copies_in, copies_dir, self._checkpoints.install_id)
        starts = [at for at in (self.since, self._expired_before) if at]
        census = await self._survey.census(max(starts, default=None), self.before)
        _, standing = await self._checkpoints.cover(census.tips)
        self._newest = standing.number
        self._losses = await self._checkpoints.database.run(read_losses, shelf.PATIENCE_SECONDS)
        async for batch in self._batches(standing):
            found = {
                extent.writer: await self._survey.digests(extent, compare_columns=True)
                for extent in extents_of(batch, census)
            }
            size = sum(map(len, found.values()))
            self._tally = await hashing(size, check_pieces, batch, found, self._losses, self._tally)
        self._refuse_strays(census, standing)
        if self._copies:
            self._copies.refuse_later_than(standing.number)

    async def was_overtaken(self) -> bool:
        """A month expired meanwhile, so its records may have gone from under the check."""
        return (await self._checkpoints.standing()).expired_before != self._expired_before

    def result(self, broken: BrokenChain | None) -> Verification:
        tally, adopted, bad = self._tally, self._lineage.adopted, first_bad(broken) if broken else None
        summary = outcome_text(tally.records, self._newest, tally.lost, adopted, self._expired_before)
        if self.since or self.before:
            summary += f" {period_text(self.since, self.before)}"
        if self._copies:
            summary += f" {copies_text(self._copies.matched, self._newest)}"
        return Verification(
            ok=not bad and not tally.lost,
            records=tally.records,
            first_bad=bad,
            checkpoint=self._newest,
            at=self._at,
            summary=failure_text(bad) if bad else summary,
            lost=tally.lost,
            adopted=adopted,
            since=self.since,
            before=self.before,
        )

    async def _batches(self, standing: Standing) -> AsyncIterator[list[Piece]]:
        batch: list[Piece] = []
        size = 0
        async for span in self._spans(standing):
            first, _ = self._walked.get(span.writer, (span.first, 0))
            self._walked[span.writer] = (first, span.last)
            for piece in pieces_of(span):
                batch.append(piece)
                if (size := size + piece.size) >= BATCH_RECORDS:
                    yield batch
                    batch, size = [], 0
        yield batch

    async def _spans(self, standing: Standing) -> AsyncIterator[Span]:
        database = self._checkpoints.database
        first, last = await database.run(self._numbers, shelf.PATIENCE_SECONDS)
        last = min(last, standing.number) if self.before else standing.number
        self._lineage = Lineage(first)
        async for lines in shelf.pages(database, first, last):
            for signed in await hashing(len(lines) * SIGNATURE_RECORDS, read_checkpoints, lines):
                self._follow(signed, standing)
                for span in filter(self._is_wanted, signed.said.spans):
                    yield span
        if self._lineage.next_number <= last:
            raise BrokenChain(f"checkpoint {self._lineage.next_number} is missing")

    def _numbers(self, connection: Connection) -> tuple[int, int]:
        """The first and last checkpoint with a span in the period."""
        if not self.since and not self.before:
            return 1, self._newest
        within = [
            *([spans.c.latest_us >= to_us(self.since)] if self.since else []),
            *([spans.c.earliest_us < to_us(self.before)] if self.before else []),
        ]
        bounds = select(func.min(spans.c.checkpoint), func.max(spans.c.checkpoint)).where(*within)
        first, last = connection.execute(bounds).one()
        return (first or self._newest) if self.since else 1, last or 0

    def _follow(self, signed: Signed[Checkpoint], standing: Standing) -> None:
        if signed.said.key not in standing.key.line:
            raise BrokenChain(f"checkpoint {signed.said.number} was not signed with this install's key")
        self._lineage.add(signed)
        if self._copies:
            self._copies.compare(signed)

    def _is_wanted(self, span: Span) -> bool:
        is_outside = (self.since and span.latest < self.since) or (
            self.before and span.earliest >= self.before
        )
        return not is_outside and not span.is_expired(self._expired_before)

    def _refuse_strays(self, census: Census, standing: Standing) -> None:
        for writer, rows in census.writers.items():
            first, last = self._walked.get(writer, (rows.first, rows.first - 1))
            if rows.first < first or (rows.last > last and not self._is_excused(rows, last, standing)):
                seq = rows.first if rows.first < first else rows.last
                raise bad_record(ascii(writer[:64])[1:-1], seq, _fault_of(writer, seq, standing))

    def _is_excused(self, rows: Extent, walked: int, standing: Standing) -> bool:
        journal, head = self._checkpoints.journal, standing.head(rows.writer)
        if rows.last <= head.seq:
            return False
        # Its insert has landed, and has yet to be acknowledged.
        if rows.writer == journal.writer:
            return rows.last <= journal.sealed
        # A crashed writer's tail, cut off from its chain by the loss.
        if rows.writer in standing.heads and from_us(rows.latest_us) < self._losses.accepted_at:
            self._tally.lost += rows.last - walked
            return True
        return False


def _fault_of(writer: str, seq: int, standing: Standing) -> str:
    if not standing.knows(writer):
        return "was added: no process of this install was that writer"
    if seq > standing.head(writer).seq:
        return "was added: its writer's chain does not lead to it"
    return "was added or altered: no checkpoint has it at that time"
