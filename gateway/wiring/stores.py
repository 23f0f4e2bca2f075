"""Opens the stores and the policy."""

from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from sqlalchemy import Connection as Transaction

from audit.query import JournalReader
from audit.record import Entry
from audit.spool import Spool
from audit.store import READER_SETTINGS, WRITER_SETTINGS, Connection, JournalDown
from audit.writer import JournalWriter
from brokers.adaptor import Adaptor
from brokers.model import InstrumentKey
from gateway.background import Background
from gateway.clock import Clock
from gateway.directory.database import Database
from gateway.directory.directory import Directory
from gateway.directory.install import OPEN_SECONDS_MAX, hold_start_up_lock, open_install, take_place
from gateway.directory.vault import OLD_KEY_FILE, Vault
from gateway.errors import CannotStart, Unavailable
from gateway.ids import new_id
from gateway.journal.access import needing_journal
from gateway.journal.watch import WRITER_STARTED, JournalWatch
from gateway.keys.keyring import Keyring
from gateway.keys.sealing import load_vault
from gateway.keys.tables import sealing
from gateway.live.link import Link
from gateway.live.store import Store
from gateway.operations.grants import explaining_missing_rights, require_rights
from gateway.policy.engine import Engine
from gateway.policy.firm import PackBroken
from gateway.policy.pack import Pack
from gateway.policy.wasm import WasmEngine
from gateway.rules.active_policy import ActivePolicy, Compiler, keep_sources
from gateway.settings import Settings
from killswitch.board import Board


@dataclass(frozen=True)
class Surroundings:
    """Where everything is. The URLs can hold passwords, so this is never printed."""

    postgres_url: str
    redis_url: str
    clickhouse_url: str
    opa_url: str | None
    addresses_of: Callable[[Adaptor], Mapping[str, str]]
    # In place of each broker's own.
    quote_gap_seconds: float | None
    data_dir: Path
    vault: Vault
    compiler: Compiler
    # For a broker that numbers its instruments in its own way, whatever master is loaded.
    token_of: Callable[[InstrumentKey], str] | None
    # Fills in a demo's sample data. Its presence is what makes this a demo.
    seed: Callable[[Transaction], None] | None

    def __repr__(self) -> str:
        return "Surroundings(...)"


@dataclass(frozen=True)
class Stores:
    install_id: str
    database: Database
    directory: Directory
    keyring: Keyring
    board: Board
    redis: Store
    journal: JournalWriter
    watch: JournalWatch


async def open_stores(held: AsyncExitStack, settings: Settings, around: Surroundings, clock: Clock) -> Stores:
    database = Database(around.postgres_url)
    held.callback(database.close)
    link = Link(around.redis_url)
    checking = Connection(around.clickhouse_url, READER_SETTINGS, 3)

    async def journal_has_records() -> bool:
        with needing_journal():
            return await JournalReader(Connection(around.clickhouse_url, READER_SETTINGS, 30)).has_records()

    is_demo = around.seed is not None
    vault, old_vault = around.vault, _old_vault(settings, around.data_dir)
    with explaining_missing_rights():
        install_id = await open_install(
            database, vault, journal_has_records, demo=is_demo, old_vault=old_vault
        )
    (around.data_dir / OLD_KEY_FILE).unlink(missing_ok=True)
    board = Board()
    directory = Directory(database, install_id, vault, board, clock, settings, demo=is_demo)
    directory.follow(sealing, lambda connection: load_vault(connection, vault), None)
    keyring = Keyring(directory, settings, clock, demo=is_demo)
    try:
        if settings.postgres_url:
            await database.run(require_rights, OPEN_SECONDS_MAX)
            await take_place(database, shares_redis=settings.redis_url is not None)
        await database.run(lambda transaction: _seed(transaction, around), OPEN_SECONDS_MAX)
        await directory.refresh()
    except Unavailable as failure:
        raise CannotStart(f"Cannot read {failure.part}: {failure.detail}.") from None

    writer_id = new_id()
    writing = Connection(around.clickhouse_url, WRITER_SETTINGS, 5)
    journal = JournalWriter(writing, writer_id, Spool(around.data_dir / "spool", writer_id), clock.now)
    watch = JournalWatch(checking, journal, database, clock, install_id)

    carriers = Background()
    carriers.spawn(link.run())
    carriers.spawn(journal.run())
    held.push_async_callback(carriers.stop)
    held.push_async_callback(_finish_journal, journal, watch)
    return Stores(install_id, database, directory, keyring, board, Store(link, install_id), journal, watch)


def _old_vault(settings: Settings, data_dir: Path) -> Vault | None:
    if settings.old_secret_key:
        return Vault(settings.old_secret_key.get_secret_value())
    file = data_dir / OLD_KEY_FILE
    return Vault(file.read_text(encoding="utf-8", errors="replace").strip()) if file.exists() else None


def _seed(transaction: Transaction, around: Surroundings) -> None:
    hold_start_up_lock(transaction)
    if around.seed:
        around.seed(transaction)


async def open_policy(stores: Stores, around: Surroundings, clock: Clock) -> ActivePolicy:
    directory = stores.directory
    sources = directory.firm_sources
    try:
        pack = await around.compiler.build(sources)
        await stores.database.run(lambda transaction: keep_sources(transaction, pack), OPEN_SECONDS_MAX)
    except PackBroken as error:
        raise CannotStart(f"This version cannot build the firm's own controls: {error}") from None
    except Unavailable as failure:
        raise CannotStart(f"Cannot write to {failure.part}: {failure.detail}.") from None
    started = {"install_id": stores.install_id, "version": version("pehra"), "policy_revision": pack.revision}
    stores.journal.append(Entry(WRITER_STARTED, clock.now(), started))
    return ActivePolicy(
        pack, sources, lambda: directory.firm_sources, around.compiler, lambda each: _engine(each, around)
    )


async def _finish_journal(journal: JournalWriter, watch: JournalWatch) -> None:
    with suppress(JournalDown, Unavailable):
        await journal.flush()
        await watch.save_mark()


def _engine(pack: Pack, around: Surroundings) -> Engine:
    if around.opa_url is None:
        return WasmEngine(pack)
    # Its client library is slow to import, and most installs never need it.
    from gateway.policy.server import ServerEngine

    return ServerEngine(pack, around.opa_url)
