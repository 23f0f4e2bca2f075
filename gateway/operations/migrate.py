"""Brings the stores' tables up to date as their owner, so that no serving process needs that right."""

from contextlib import AsyncExitStack

from alembic.util import CommandError

from audit.replicas import with_quorum
from audit.store import WRITER_SETTINGS, Connection
from gateway.backup import database_copy
from gateway.candles import shelf
from gateway.directory.install import hold_start_up_lock
from gateway.errors import CannotStart, Unavailable
from gateway.journal.access import needing_journal
from gateway.operations.grants import grant
from gateway.operations.journal_address import check_journal_settings
from gateway.settings import Settings, revealed

STATEMENT_SECONDS_MAX = 300


async def migrate(settings: Settings, role: str | None) -> list[str]:
    """Returns what was done, in words. It is safe to repeat, and to run while gateways serve."""
    postgres_url, clickhouse_url = revealed(settings.postgres_url), revealed(settings.clickhouse_url)
    if not (postgres_url or clickhouse_url):
        raise CannotStart(
            "Set PEHRA_POSTGRES_URL or PEHRA_CLICKHOUSE_URL, with the owner's password. "
            "`pehra up` migrates its private stores itself."
        )
    if role is not None and not postgres_url:
        raise CannotStart("--grant-to names a role of PostgreSQL, so it needs PEHRA_POSTGRES_URL.")
    done = []
    try:
        if postgres_url:
            done.append(_migrate_database(postgres_url, role))
        if clickhouse_url:
            check_journal_settings(settings)
            done.append(await _migrate_journal(with_quorum(clickhouse_url, settings.clickhouse_quorum)))
    except Unavailable as failure:
        raise CannotStart(f"Cannot migrate {failure.part}: {failure.detail}.") from None
    return done


def _migrate_database(url: str, role: str | None) -> str:
    newest = database_copy.known_revisions()[0]
    with database_copy.transaction(url) as connection:
        hold_start_up_lock(connection)
        try:
            database_copy.migrate(connection, newest)
        except CommandError:
            raise CannotStart("A newer Pehra has migrated the database. Run that version.") from None
        if role is not None:
            grant(connection, role)
    return f"PostgreSQL is at revision {newest}" + (f", and {role} has a gateway's rights." if role else ".")


async def _migrate_journal(url: str) -> str:
    async with AsyncExitStack() as held:
        connection = Connection(url, WRITER_SETTINGS, STATEMENT_SECONDS_MAX)
        held.push_async_callback(connection.close)
        with needing_journal():
            await connection.create_table()
            await shelf.make_table(connection)
    return "ClickHouse has the journal's and the candles' tables."
