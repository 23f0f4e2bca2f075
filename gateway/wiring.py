"""Builds the gateway from its parts. The clock and every connection are made here, and nowhere else."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from sqlalchemy import Connection as Transaction

from audit.query import JournalReader
from audit.record import Entry
from audit.spool import Spool
from audit.store import READER_SETTINGS, WRITER_SETTINGS, Connection, JournalDown
from audit.writer import JournalWriter
from brokers.breaker import Breaker
from brokers.http import open_session
from brokers.kite.connection import KiteConnection
from brokers.kite.reader import KiteReader
from brokers.kite.writer import KiteWriter
from brokers.model import InstrumentKey
from gateway.background import Background
from gateway.clock import Clock
from gateway.directory.database import Database
from gateway.directory.directory import POLL_SECONDS, Directory
from gateway.directory.install import OPEN_SECONDS_MAX, hold_start_up_lock, open_install, take_place
from gateway.directory.vault import Vault
from gateway.errors import CannotStart, Unavailable
from gateway.health import Health
from gateway.ids import new_id
from gateway.journal.access import needing_journal
from gateway.journal.watch import WRITER_STARTED, JournalWatch
from gateway.kills import sweeper, trips
from gateway.kills.progress import Reporter
from gateway.kills.square_off import SquareOff
from gateway.kills.strikes import Strikes
from gateway.kills.switchboard import Switchboard
from gateway.live.books import Books
from gateway.live.generation import GenerationKeeper
from gateway.live.kill_log import KillLog
from gateway.live.link import Link
from gateway.live.store import Store
from gateway.market import feed
from gateway.market.marks import LiveMarks
from gateway.market.quotes import Quotes
from gateway.pipeline.cancel_queue import CancelQueue
from gateway.pipeline.crowd import Crowd
from gateway.pipeline.decider import Decider
from gateway.pipeline.freshener import Freshener
from gateway.pipeline.gate import Gate
from gateway.pipeline.path import OrderPath
from gateway.pipeline.planner import Planner
from gateway.pipeline.recorder import Recorder
from gateway.pipeline.second_look import SecondLook
from gateway.pipeline.settler import Settler
from gateway.policy.engine import Engine
from gateway.policy.firm import PackBroken
from gateway.policy.pack import Pack
from gateway.policy.wasm import WasmEngine
from gateway.reconcile import reconciler, roll_call
from gateway.reconcile.desk import Desk
from gateway.reconcile.keeper import Bookkeeper
from gateway.reconcile.rebuild import Rebuilder
from gateway.reconcile.sync import SyncParts
from gateway.reconcile.watch import Lane, WatchParts
from gateway.reference.loader import Loader
from gateway.reference.refresh import Refresher
from gateway.risk import firm
from gateway.risk.margin import MarginDesk
from gateway.risk.portfolio import PortfolioRisk
from gateway.rules.active_policy import ActivePolicy, Compiler, keep_sources
from gateway.rules.registrar import Registrar
from gateway.settings import Settings
from killswitch.board import Board
from killswitch.triggers import RunawayThreshold

ACCOUNT_READS_PER_SECOND = 100
# Time for a busy process to act on a broker's time-out.
FLIGHT_SLACK_MS = 1_000


@dataclass(frozen=True)
class Surroundings:
    """Where everything is. The URLs can hold passwords, so this is never printed."""

    postgres_url: str
    redis_url: str
    clickhouse_url: str
    opa_url: str | None
    kite_url: str
    kite_stream_url: str
    quote_gap_ms: int
    spool: Path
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
    board: Board
    redis: Store
    journal: JournalWriter
    watch: JournalWatch


@dataclass(frozen=True)
class Gateway:
    """What the ways in may use."""

    settings: Settings
    clock: Clock
    policy: ActivePolicy
    vault: Vault
    health: Health
    directory: Directory
    path: OrderPath
    books: Books
    quotes: Quotes
    marks: LiveMarks
    registrar: Registrar
    loader: Loader
    refresher: Refresher
    reconciler: reconciler.Reconciler
    desk: Desk
    switchboard: Switchboard
    reporter: Reporter
    square_off: SquareOff
    journal: JournalWriter
    journal_watch: JournalWatch
    archive: JournalReader
    background: Background
    stopping: asyncio.Event


@asynccontextmanager
async def open_gateway(settings: Settings, around: Surroundings) -> AsyncIterator[Gateway]:
    clock = Clock()
    async with AsyncExitStack() as held:
        stores = await _open_stores(held, settings, around, clock)
        engine = await _open_policy(stores, around, clock)
        held.push_async_callback(engine.close)
        session = await held.enter_async_context(open_session(settings.broker_timeout_seconds))
        kite = KiteConnection(
            session,
            around.kite_url,
            around.kite_stream_url,
            stores.directory.lot_of,
            around.token_of or stores.directory.token_of,
        )
        background = Background()
        held.push_async_callback(background.stop)
        yield _assemble(settings, around, stores, engine, kite, background, clock)


async def _open_stores(
    held: AsyncExitStack, settings: Settings, around: Surroundings, clock: Clock
) -> Stores:
    database = Database(around.postgres_url)
    held.callback(database.close)
    link = Link(around.redis_url)
    checking = Connection(around.clickhouse_url, READER_SETTINGS, 3)

    async def journal_has_records() -> bool:
        with needing_journal():
            return await JournalReader(Connection(around.clickhouse_url, READER_SETTINGS, 30)).has_records()

    is_demo = around.seed is not None
    install_id = await open_install(database, around.vault, journal_has_records, demo=is_demo)
    board = Board()
    directory = Directory(database, install_id, around.vault, board, clock, settings, demo=is_demo)
    try:
        if settings.postgres_url:
            await take_place(database, shares_redis=settings.redis_url is not None)
        await database.run(lambda transaction: _seed(transaction, around), OPEN_SECONDS_MAX)
        await directory.refresh()
    except Unavailable as failure:
        raise CannotStart(f"Cannot read {failure.part}: {failure.detail}.") from None

    writer_id = new_id()
    writing = Connection(around.clickhouse_url, WRITER_SETTINGS, 5)
    journal = JournalWriter(writing, writer_id, Spool(around.spool, writer_id), clock.now)
    watch = JournalWatch(checking, journal, database, clock, install_id)

    carriers = Background()
    carriers.spawn(link.run())
    carriers.spawn(journal.run())
    held.push_async_callback(carriers.stop)
    held.push_async_callback(_finish_journal, journal, watch)
    return Stores(install_id, database, directory, board, Store(link, install_id), journal, watch)


def _seed(transaction: Transaction, around: Surroundings) -> None:
    hold_start_up_lock(transaction)
    if around.seed:
        around.seed(transaction)


async def _open_policy(stores: Stores, around: Surroundings, clock: Clock) -> ActivePolicy:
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


def _assemble(
    settings: Settings,
    around: Surroundings,
    stores: Stores,
    engine: ActivePolicy,
    kite: KiteConnection,
    background: Background,
    clock: Clock,
) -> Gateway:
    directory, board, redis, journal = stores.directory, stores.board, stores.redis, stores.journal
    archive = JournalReader(Connection(around.clickhouse_url, READER_SETTINGS, 25))
    reader, breaker, quotes = KiteReader(kite, around.quote_gap_ms / 1000), Breaker(clock.now_ms), Quotes()
    kill_log, strikes = KillLog(redis, board), Strikes(redis, clock)
    books, marks, risk = Books(redis, kill_log), LiveMarks(quotes, directory), PortfolioRisk()
    margins = MarginDesk(reader, clock, settings.book_age_ms // 2)
    flight_ms = round(settings.broker_timeout_seconds * 1000) + FLIGHT_SLACK_MS
    settler = Settler(books, redis, journal, background, clock, flight_ms)
    syncing = SyncParts(
        reader, Bookkeeper(books, journal, clock), directory, quotes, strikes, margins, settings, clock
    )
    lanes = Lane(ACCOUNT_READS_PER_SECOND), Lane(ACCOUNT_READS_PER_SECOND)
    accounts = reconciler.Reconciler(WatchParts(syncing, breaker, background, *lanes), redis, books, settler)

    gate = Gate(redis, kill_log, board, directory)
    planner = Planner(directory, books, quotes, marks, risk, board, settings, clock)
    decider = Decider(books, planner, engine, settler, directory, journal, archive, breaker)
    path = OrderPath(
        Crowd(),
        Freshener(books, accounts, quotes, directory, clock, settings.quote_age_ms),
        decider,
        SecondLook(decider, CancelQueue(redis), accounts, margins, books),
        Recorder(journal, clock),
        gate,
        KiteWriter(kite),
        settler,
        breaker,
        strikes,
    )
    health = Health(
        {
            "postgres": lambda: directory.problem,
            "redis": lambda: redis.problem,
            "journal": lambda: journal.problem or stores.watch.problem,
            "policy": lambda: engine.problem,
            "broker": lambda: breaker.problem,
            "set-up": lambda: directory.lacking,
        }
    )
    is_shared = settings.redis_url is not None
    switchboard = Switchboard(board, kill_log, gate, stores.database, directory, journal, clock, is_shared)
    reporter = Reporter(books, accounts, directory, health, breaker, clock)

    # A staff search must not hold up a rebuild, so each has a connection of its own.
    history = JournalReader(Connection(around.clickhouse_url, READER_SETTINGS, 25))
    rebuilder = Rebuilder(redis, history, journal, stores.watch, directory, board, clock, settler, marks)
    quote_feed = feed.QuoteFeed(
        quotes, redis, reader, breaker, directory, clock, accounts.proven_clients, around.quote_gap_ms
    )
    sweeping = sweeper.Sweeper(board, accounts, directory, path, background, reporter.obstacle)
    runaway = RunawayThreshold(settings.runaway_strikes, settings.runaway_seconds)
    tripping = trips.Trips(switchboard, accounts, directory, marks, strikes, runaway, clock)
    background.every(POLL_SECONDS, directory.refresh)
    background.every(0.2, GenerationKeeper(redis, clock, rebuilder.rebuild).check, redis.doubted)
    background.every(0.5, stores.watch.check)
    background.every(0.5, engine.maintain)
    background.every(0.25, kill_log.catch_up)
    background.every(1, switchboard.store_missing, switchboard.unstored)
    background.every(feed.STEP_SECONDS, quote_feed.step, quotes.urgent)
    background.every(reconciler.STEP_SECONDS, accounts.step)
    background.every(sweeper.STEP_SECONDS, sweeping.step, switchboard.unswept)
    background.every(trips.STEP_SECONDS, tripping.step)
    background.every(
        firm.STEP_SECONDS, firm.FirmShares(redis, accounts, directory, marks, risk).step, quotes.moved
    )
    if settings.roll_call or (settings.roll_call is None and around.seed is None):
        background.every(
            roll_call.STEP_SECONDS, roll_call.RollCall(directory, redis, books, accounts, clock).step
        )

    registrar = Registrar(stores.database, directory, journal, clock)
    loader = Loader(directory, registrar)
    refresher = Refresher(
        [url.get_secret_value() for url in settings.refresh_urls],
        loader,
        kite.session,
        clock,
        settings.refresh_seconds,
    )
    background.every(1, refresher.step)

    return Gateway(
        settings,
        clock,
        engine,
        around.vault,
        health,
        directory,
        path,
        books,
        quotes,
        marks,
        registrar,
        loader,
        refresher,
        accounts,
        Desk(syncing, journal, stores.database, around.vault, sessions_expire=around.seed is None),
        switchboard,
        reporter,
        SquareOff(path, books, accounts, directory, quotes, journal, clock),
        journal,
        stores.watch,
        archive,
        background,
        asyncio.Event(),
    )
