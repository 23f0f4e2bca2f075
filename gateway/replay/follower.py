"""Counts a shadow's results by following the journal, so it can never affect an order."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import msgspec
from msgspec import Struct
from sqlalchemy import Connection as Transaction
from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from audit.instants import instant, to_us
from audit.store import TABLE, Connection
from gateway.clock import Clock
from gateway.directory.database import Database
from gateway.directory.directory import Directory
from gateway.journal.access import needing_journal
from gateway.refusals import Refused
from gateway.replay import tables
from gateway.replay.candidate import LayerChange
from gateway.replay.shelf import NoPack, Shelf
from gateway.replay.tally import Tally
from gateway.replay.trial import PAGE_ROWS, Trial

STEP_SECONDS = 1.0
EXAMPLES_MAX = 100
# A record can be stored well after its time, as when it has waited out an outage in a spool.
LATE_US_MAX = 24 * 3_600 * 1_000_000
SETTLING = timedelta(seconds=3)

# A writer's records are stored in order, whatever its clock says. So its sequence number is a safe place to go on from.
_UNCOUNTED = f"""
SELECT body FROM {TABLE} WHERE (at, writer, seq) IN (
    SELECT DISTINCT at, writer, seq FROM {TABLE}
    WHERE kind = 'decision' AND at >= {instant("since")} AND at < {instant("before")}
    AND seq > arrayElement({{seqs:Array(UInt64)}}, indexOf({{writers:Array(String)}}, toString(writer)))
    ORDER BY writer, seq LIMIT {PAGE_ROWS}
) ORDER BY writer, seq LIMIT 1 BY writer, seq
"""  # noqa: S608


class Shadow(Struct, frozen=True):
    id: str
    revision: str | None
    change: dict[str, Any] | None
    started_by: str
    reason: str
    started_at: datetime
    stopped_at: datetime | None = None


class Counts(Struct):
    id: str
    version: int = 0
    reached: dict[str, int] = {}
    newest_us: int = 0
    report: dict[str, Any] = msgspec.field(default_factory=lambda: Tally().report())
    finished: bool = False


class _Place(Struct, gc=False):
    at: datetime
    writer: str
    seq: int


_decode = msgspec.json.Decoder(_Place).decode


@dataclass
class Follower:
    shelf: Shelf
    directory: Directory
    database: Database
    connection: Connection
    clock: Clock
    # Why this process could not count at its last try.
    problem: str | None = None
    _finished_id: str = ""

    async def catch_up(self, shadow: Shadow | None) -> bool:
        """Counts one page, and says whether more are waiting."""
        if shadow is None or shadow.id == self._finished_id:
            return False
        counts = await self.counts_of(shadow)
        if counts.finished:
            self._finished_id = shadow.id
            return False
        has_settled = shadow.stopped_at is not None and self.clock.now() > shadow.stopped_at + SETTLING
        bodies = await self._uncounted(shadow, counts)
        counts.finished = has_settled and len(bodies) < PAGE_ROWS
        try:
            if bodies or counts.finished:
                await self._count(shadow, counts, bodies)
        except (NoPack, Refused) as why:
            self.problem = str(why)
            return False
        self.problem = None
        return len(bodies) == PAGE_ROWS

    async def counts_of(self, shadow: Shadow) -> Counts:
        wanted = select(tables.shadow_counts).where(tables.shadow_counts.c.id == shadow.id)
        row = await self.database.run(lambda transaction: transaction.execute(wanted).first())
        return Counts(*row) if row else Counts(shadow.id)

    async def _uncounted(self, shadow: Shadow, counts: Counts) -> list[bytes]:
        parameters = {
            "since": max(to_us(shadow.started_at), counts.newest_us - LATE_US_MAX),
            "before": to_us(shadow.stopped_at or self.clock.now() + timedelta(days=1)),
            "writers": list(counts.reached),
            "seqs": list(counts.reached.values()),
        }
        with needing_journal():
            return await self.connection.lines("body", _UNCOUNTED, parameters)

    async def _count(self, shadow: Shadow, counts: Counts, bodies: list[bytes]) -> None:
        pack = await self.shelf.known(shadow.revision) if shadow.revision else None
        change = LayerChange.model_validate(shadow.change) if shadow.change else None
        tally = Tally.of_report(counts.report)
        tally.add(await Trial(self.shelf, self.directory, pack, change).judge(bodies), EXAMPLES_MAX)
        with needing_journal():
            places = [_decode(body) for body in bodies]
        counts.reached |= {place.writer: place.seq for place in places}
        if 0 < len(bodies) < PAGE_ROWS:
            # Only now is no other writer still behind.
            counts.newest_us = max(counts.newest_us, *(to_us(place.at) for place in places))
        counts.report = tally.report()
        await self.database.run(lambda transaction: _store(transaction, counts))


def _store(transaction: Transaction, counts: Counts) -> None:
    """Of two processes that counted the same page, only the first is kept."""
    table, values = tables.shadow_counts, msgspec.structs.asdict(counts) | {"version": counts.version + 1}
    storing = insert(table).values(values)
    transaction.execute(
        storing.on_conflict_do_update(
            index_elements=["id"], set_=values, where=table.c.version == counts.version
        )
    )
