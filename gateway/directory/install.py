"""Opens the database at start: migrates it, and checks that it belongs with this journal, key and mode."""

from collections.abc import Awaitable, Callable

from sqlalchemy import Connection, func, insert, select

from gateway.directory import tables
from gateway.directory.database import Database
from gateway.directory.migrating import is_current, migrate
from gateway.directory.vault import KEY_FILE, Vault
from gateway.errors import CannotStart, Unavailable
from gateway.ids import new_id
from gateway.keys.sealing import hand_over, load_vault

OPEN_SECONDS_MAX = 60.0
# Any number, so long as every gateway process uses the same one.
_START_UP_LOCK = 0x70656872
_PLACE_LOCK = _START_UP_LOCK + 1


async def open_install(
    database: Database,
    vault: Vault,
    journal_has_records: Callable[[], Awaitable[bool]],
    *,
    demo: bool,
    old_vault: Vault | None = None,
) -> str:
    """Returns the install's ID. If the database still belongs to `old_vault`, it is handed over."""
    try:
        is_installed = await database.run(_migrate, OPEN_SECONDS_MAX)
        may_create = not is_installed and not await journal_has_records()
        return await database.run(
            lambda db: _identify(db, vault, old_vault, demo, may_create), OPEN_SECONDS_MAX
        )
    except Unavailable as failure:
        raise CannotStart(
            f"Cannot open {failure.part}: {failure.detail}. Check that it is running."
        ) from None


async def take_place(database: Database, *, shares_redis: bool) -> None:
    """Two processes with one database and a Redis each would each allow a client's whole limit."""
    lock = func.pg_try_advisory_lock_shared if shares_redis else func.pg_try_advisory_lock
    if not await database.hold(lambda connection: connection.execute(select(lock(_PLACE_LOCK))).scalar()):
        raise CannotStart(
            "Another gateway is using this database, and the two do not share a Redis. Give both PEHRA_REDIS_URL."
        )


def hold_start_up_lock(connection: Connection) -> None:
    """Until the transaction ends. Processes that start together then set things up one at a time."""
    connection.execute(select(func.pg_advisory_xact_lock(_START_UP_LOCK)))


def _migrate(connection: Connection) -> bool:
    hold_start_up_lock(connection)
    if not is_current(connection):
        migrate(connection)
    return connection.execute(select(tables.install)).first() is not None


def _identify(
    connection: Connection, vault: Vault, old_vault: Vault | None, demo: bool, may_create: bool
) -> str:
    hold_start_up_lock(connection)
    install = connection.execute(select(tables.install)).first()
    if install is None:
        if not may_create:
            raise CannotStart(
                "The database is empty but the journal has records, so keys and kills may have been lost. "
                "Restore the database, or point PEHRA_POSTGRES_URL at the right one."
            )
        install_id = new_id()
        values = {"id": install_id, "demo": demo, "key_fingerprint": vault.fingerprint}
        connection.execute(
            insert(tables.install).values(values | {"journal_lost_before_ms": 0, "single_user": demo})
        )
        return install_id
    if install.demo != demo:
        advice = "is a demo's. Add --demo" if install.demo else "is not a demo's. Leave out --demo"
        raise CannotStart(f"This data {advice}, or choose another folder with --data-dir.")
    if old_vault and install.key_fingerprint == old_vault.fingerprint != vault.fingerprint:
        hand_over(connection, old_vault, vault)
    elif install.key_fingerprint != vault.fingerprint:
        raise CannotStart(
            "The database was set up with another secret key. Set PEHRA_SECRET_KEY to that key, "
            f"which is in {KEY_FILE} in the first process's data folder unless it was given as a setting. "
            "To replace it, give it as PEHRA_OLD_SECRET_KEY."
        )
    load_vault(connection, vault)
    return str(install.id)
