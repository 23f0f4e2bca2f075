"""Verification in the background: what is new, and then the next stretch of old history."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Connection, select

from audit.instants import from_us
from gateway.directory.database import Database
from gateway.proof import shelf
from gateway.proof.tables import spans
from gateway.proof.verifier import Verifier

STRETCH_RECORDS = 200_000
STRETCH_SPANS = 2_000
# A record can be stored a little after the time that it gives. One that is later still waits for its stretch.
OVERLAP = timedelta(seconds=30)

_TASK = "patrol"


@dataclass
class Patrol:
    verifier: Verifier
    database: Database
    checked_until: datetime

    async def step(self) -> None:
        start_us, end_us = await self.database.run(_next_stretch, shelf.PATIENCE_SECONDS)
        # The stretches meet, and the first and last are open, so no time at all goes unvisited.
        since, before = (from_us(at_us) if at_us else None for at_us in (start_us, end_us))
        found = await self.verifier.verify(since, before)
        await self.database.run(lambda connection: shelf.save_position(connection, _TASK, end_us))
        if before or (since and since > self.checked_until - OVERLAP):
            found = await self.verifier.verify(self.checked_until - OVERLAP)
        self.checked_until = found.at


def _next_stretch(connection: Connection) -> tuple[int, int]:
    """Its start and end, where 0 is the start or end of time."""
    start_us, records = shelf.position_of(connection, _TASK), 0
    following = select(spans.c.latest_us, spans.c.records).where(spans.c.latest_us >= start_us)
    rows = connection.execute(following.order_by(spans.c.latest_us).limit(STRETCH_SPANS))
    for count, row in enumerate(rows, 1):
        records += row.records
        if records >= STRETCH_RECORDS or count == STRETCH_SPANS:
            return start_us, row.latest_us + 1
    return start_us, 0
