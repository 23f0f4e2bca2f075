"""Lets one process at a time do a job whose journal record must come before its transaction."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from sqlalchemy import delete
from sqlalchemy.dialects.postgresql import insert

from gateway.clients.tables import claims
from gateway.clock import Clock
from gateway.directory.database import Database
from gateway.errors import Unavailable


@asynccontextmanager
async def claimed(database: Database, clock: Clock, job: str, seconds: int) -> AsyncIterator[bool]:
    """Gives False if another has the job. The claim of a process that died lapses after `seconds`."""
    now_ms = clock.now_ms()
    until_ms = now_ms + seconds * 1000
    taking = (
        insert(claims)
        .values(job=job, until_ms=until_ms)
        .on_conflict_do_update(
            index_elements=["job"], set_={"until_ms": until_ms}, where=claims.c.until_ms <= now_ms
        )
        .returning(claims.c.job)
    )
    is_ours = await database.run(lambda connection: connection.execute(taking).first() is not None)
    try:
        yield is_ours
    finally:
        if is_ours:
            releasing = delete(claims).where(claims.c.job == job, claims.c.until_ms == until_ms)
            with suppress(Unavailable):
                await database.run(lambda connection: connection.execute(releasing))
