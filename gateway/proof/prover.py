"""Proves a few records against the checkpoints, for a case file."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import msgspec
from sqlalchemy import Connection, select

from audit.case_proof import CaseProof, Contents, Proven
from audit.census import rows_in
from audit.checkpoint import Checkpoint, Span
from audit.merkle import levels_of, path_of, root_by_path
from audit.pieces import Piece
from audit.signed import Signed, read_signed, sign
from audit.survey import Survey
from audit.verify import BrokenChain, Place, bad_record
from gateway.journal.access import needing_journal
from gateway.proof import shelf
from gateway.proof.checkpoints import Checkpoints
from gateway.proof.standing import Standing
from gateway.proof.tables import checkpoints, spans
from gateway.refusals import CONFLICT, TOO_BROAD, Refused

RECORDS_MAX = 10_000


@dataclass(frozen=True)
class Prover:
    checkpoints: Checkpoints
    survey: Survey

    async def prove(self, bodies: list[bytes]) -> dict[str, Any]:
        """Refuses, naming the record, rather than hand out a proof that would not verify."""
        if len(bodies) > RECORDS_MAX:
            raise Refused(TOO_BROAD.because("Too many records for one proof.", len(bodies), RECORDS_MAX))
        try:
            with needing_journal():
                return dict(msgspec.to_builtins(await self._prove(list(dict.fromkeys(bodies)))))
        except BrokenChain as broken:
            raise Refused(
                CONFLICT.because(f"No proof can be made: {broken}. Run `pehra audit verify`.")
            ) from None

    async def _prove(self, bodies: list[bytes]) -> CaseProof:
        places = [msgspec.json.decode(body, type=Place) for body in bodies]
        standing = await self._covering(places)
        holders, handovers = await self.checkpoints.database.run(
            lambda connection: (_holders(connection, places, standing), _handovers(connection, standing)),
            shelf.PATIENCE_SECONDS,
        )
        trees = {span: await self._tree_of(span) for span in {span for _, span in holders}}
        records = [
            _proven(body, place, span, trees[span])
            for body, place, (_, span) in zip(bodies, places, holders, strict=True)
        ]
        used = {signed.digest: signed.line.decode() for signed, _ in holders}
        contents = Contents(
            install_id=self.checkpoints.install_id,
            key=standing.key.public,
            at=self.checkpoints.clock.now(),
            checkpoints=list(used),
            records=[sha256(body).hexdigest() for body in bodies],
        )
        signed = sign(contents, standing.key.private)
        return CaseProof(1, signed.line.decode(), handovers, list(used.values()), records)

    async def _covering(self, places: list[Place]) -> Standing:
        standing = await self.checkpoints.standing()
        unsigned = (place for place in places if place.seq > standing.head(place.writer).seq)
        tips = {place.writer: place.seq for place in sorted(unsigned, key=lambda place: place.seq)}
        return (await self.checkpoints.cover(tips))[1] if tips else standing

    async def _tree_of(self, span: Span) -> list[Sequence[bytes]]:
        lines = await self.survey.digests(Piece(span, span.first, span.last).extent)
        return list(levels_of([row.digest for row in rows_in(lines)]))


def _holders(
    connection: Connection, places: list[Place], standing: Standing
) -> list[tuple[Signed[Checkpoint], Span]]:
    """For each record, its checkpoint and its span there."""
    read: list[Signed[Checkpoint]] = []
    holders = []
    for place in places:
        if not (holder := _holder_among(read, place)):
            read += _checkpoint_of(connection, place, standing)
            holder = _holder_among(read, place)
        if not holder:
            raise bad_record(place.writer, place.seq, "is not one that a checkpoint vouches for")
        holders.append(holder)
    return holders


def _holder_among(read: list[Signed[Checkpoint]], place: Place) -> tuple[Signed[Checkpoint], Span] | None:
    for signed in reversed(read):
        for span in signed.said.spans:
            if span.root and span.writer == place.writer and span.first <= place.seq <= span.last:
                return signed, span
    return None


def _checkpoint_of(connection: Connection, place: Place, standing: Standing) -> list[Signed[Checkpoint]]:
    if place.seq > standing.head(place.writer).seq:
        return []
    holding = select(spans.c.checkpoint).where(spans.c.writer == place.writer, spans.c.last >= place.seq)
    number = connection.execute(holding.order_by(spans.c.last).limit(1)).scalar() or 0
    read = (read_signed(line, Checkpoint) for line in shelf.lines_between(connection, number, number))
    return [signed for signed in read if signed.said.key in standing.key.line]


def _handovers(connection: Connection, standing: Standing) -> list[str]:
    wanted = select(checkpoints.c.line).where(
        checkpoints.c.hands_over, checkpoints.c.number <= standing.number
    )
    return list(connection.execute(wanted.order_by(checkpoints.c.number)).scalars())


def _proven(body: bytes, place: Place, span: Span, tree: list[Sequence[bytes]]) -> Proven:
    index = place.seq - span.first
    path = path_of(tree, index)
    root = root_by_path(sha256(body).digest(), index, span.size, path)
    if not root or root.hex() != span.root:
        raise bad_record(place.writer, place.seq, "or one signed with it is not as it was signed")
    return Proven(body.decode(), [node.hex() for node in path])
