"""Keeps what was missing when staff accepted a loss, so that whatever happens to the rest still shows."""

from collections import defaultdict

from sqlalchemy import Connection, delete, insert, select

from audit.losses import Losses, Run, gaps_in
from audit.survey import Survey
from gateway.directory.database import Database
from gateway.journal.access import needing_journal
from gateway.proof import shelf
from gateway.proof.tables import gaps, writers


async def note_gaps(database: Database, survey: Survey) -> None:
    heads = select(writers.c.writer, writers.c.seq)
    signed = await database.run(lambda connection: {row.writer: row.seq for row in connection.execute(heads)})
    with needing_journal():
        found = [gap._asdict() for gap in gaps_in(signed, await survey.runs())]

    def keep(connection: Connection) -> None:
        connection.execute(delete(gaps))
        if found:
            connection.execute(insert(gaps), found)

    await database.run(keep, shelf.PATIENCE_SECONDS)


def read_losses(connection: Connection) -> Losses:
    by_writer = defaultdict(list)
    for row in connection.execute(select(gaps)):
        by_writer[row.writer].append(Run(*row))
    return Losses(shelf.lost_before(connection), dict(by_writer))
