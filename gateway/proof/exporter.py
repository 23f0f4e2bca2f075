"""Writes the export. It copies what is stored, sound or not, since judging it is the verifier's work."""

from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass

from audit.census import Census
from audit.checkpoint import Checkpoint
from audit.export import Header, Loss
from audit.losses import Losses
from audit.pieces import Lines, Piece, extents_of, pieces_of
from audit.signed import Signed, read_signed, sign
from audit.survey import Survey
from audit.verify import BrokenChain
from gateway.evidence.exports import EXPORTED
from gateway.journal.access import needing_journal
from gateway.journal.records import Origin, staff_entry
from gateway.proof import shelf
from gateway.proof.checkpoints import Checkpoints
from gateway.proof.losses import read_losses
from gateway.proof.standing import Standing

BATCH_RECORDS = 2_048


@dataclass(frozen=True)
class Exporter:
    checkpoints: Checkpoints
    survey: Survey

    async def export(self, origin: Origin | None = None) -> AsyncIterator[bytes]:
        """Signs a fresh checkpoint first, so that a failure there comes before any of the stream."""
        at = self.checkpoints.clock.now()
        if origin:
            # Not waited for: a journal that takes no more records is when an export is needed most.
            self.checkpoints.journal.append(
                staff_entry(EXPORTED, at, origin, "", what="journal", format="jsonl", filters={})
            )
        with needing_journal():
            census = await self.survey.census()
        newest, standing = await self.checkpoints.cover(census.tips)
        header = Header(
            install_id=self.checkpoints.install_id,
            key=standing.key.public,
            at=at,
            checkpoint=newest.said.number,
            digest=newest.digest,
            keys=standing.key.line,
            expired_before=standing.expired_before,
        )
        losses = await self.checkpoints.database.run(read_losses, shelf.PATIENCE_SECONDS)
        return self._stream(sign(header, standing.key.private), standing, census, losses)

    async def _stream(
        self, header: Signed[Header], standing: Standing, census: Census, losses: Losses
    ) -> AsyncIterator[bytes]:
        yield header.line + b"\n"
        async for batch in self._batches(standing):
            extents = extents_of([item for item in batch if isinstance(item, Piece)], census)
            with needing_journal():
                found = {extent.writer: await self.survey.exported(extent) for extent in extents}
            for item in batch:
                lines = (
                    _lines_of(item, found, header, standing, losses) if isinstance(item, Piece) else [item]
                )
                if lines:
                    yield b"\n".join([*lines, b""])

    async def _batches(self, standing: Standing) -> AsyncIterator[list[bytes | Piece]]:
        async for lines in shelf.pages(self.checkpoints.database, 1, standing.number):
            batch: list[bytes | Piece] = []
            size = 0
            for item in (item for line in lines for item in _items_of(line, standing)):
                batch.append(item)
                if (size := size + (item.size if isinstance(item, Piece) else 0)) >= BATCH_RECORDS:
                    yield batch
                    batch, size = [], 0
            yield batch


def _items_of(line: bytes, standing: Standing) -> list[bytes | Piece]:
    with suppress(BrokenChain):
        spans = read_signed(line, Checkpoint, is_trusted=True).said.spans
        kept = (span for span in spans if not span.is_expired(standing.expired_before))
        return [line, *(piece for span in kept for piece in pieces_of(span))]
    return [line]


def _lines_of(
    piece: Piece, found: Lines, header: Signed[Header], standing: Standing, losses: Losses
) -> list[bytes]:
    lines, span, said = piece.lines_in(found), piece.span, header.said
    if not piece.is_lost(lines, losses):
        return [line.partition(b" ")[2] for line in lines]
    loss = Loss(
        install_id=said.install_id,
        key=said.key,
        at=said.at,
        export=header.digest,
        writer=span.writer,
        first=span.first,
        last=span.last,
        accepted_at=losses.accepted_at,
    )
    return [sign(loss, standing.key.private).line] if piece.first == span.first else []
