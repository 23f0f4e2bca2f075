"""The revisions that can be tried."""

from sqlalchemy import select

from gateway.directory import tables
from gateway.directory.database import Database


async def stored_revisions(database: Database) -> list[str]:
    wanted = select(tables.policies.c.revision).order_by(tables.policies.c.revision)
    return await database.run(lambda connection: list(connection.execute(wanted).scalars()))
