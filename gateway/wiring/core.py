"""Builds the order's path, and the work that keeps its facts current."""

import asyncio
from dataclasses import dataclass
from functools import partial

from audit.query import JournalReader
from audit.store import READER_SETTINGS, Connection
from audit.writer import JournalWriter
from brokers.http import Sessions
from brokers.roster import Brokers
from brokers.writer import BrokerWriter
from gateway.approvals.queue import Queue
from gateway.approvals.states import States
from gateway.background import Background
from gateway.brokerage.health import BrokerHealth
from gateway.brokerage.in_use import BrokersInUse
from gateway.brokerage.terms import BrokerTerms
from gateway.clock import Clock
from gateway.directory.database import Database
from gateway.directory.directory import POLL_SECONDS, Directory
from gateway.directory.vault import Vault
from gateway.health import Health
from gateway.journal.watch import JournalWatch
from gateway.keys.keyring import Keyring
from gateway.kills import sweeper, trips
from gateway.kills.progress import Reporter
from gateway.kills.square_off import SquareOff
from gateway.kills.strikes import Strikes
from gateway.kills.switchboard import Switchboard
from gateway.live.books import Books
from gateway.live.generation import GenerationKeeper
from gateway.live.kill_log import KillLog
from gateway.live.store import Store
from gateway.mandates.register import Mandates
from gateway.market.feed import QuoteFeed
from gateway.market.marks import LiveMarks
from gateway.market.quotes import Quotes
from gateway.pipeline import vetter
from gateway.pipeline.cancel_queue import CancelQueue
from gateway.pipeline.crowd import Crowd
from gateway.pipeline.decider import Decider
from gateway.pipeline.demand import Demand
from gateway.pipeline.freshener import Freshener
from gateway.pipeline.gate import Gate
from gateway.pipeline.holder import Holder
from gateway.pipeline.path import OrderPath
from gateway.pipeline.planner import Planner
from gateway.pipeline.recorder import Recorder
from gateway.pipeline.second_look import SecondLook
from gateway.pipeline.settler import Settler
from gateway.pipeline.triage import Triage
from gateway.pipeline.whole_decider import WholeDecider
from gateway.reconcile import reconciler, roll_call
from gateway.reconcile.desk import Desk
from gateway.reconcile.keeper import Bookkeeper
from gateway.reconcile.rebuild import Rebuilder
from gateway.reconcile.sync import SyncParts
from gateway.reconcile.watch import Lane, WatchParts
from gateway.reference import fetcher
from gateway.reference.loader import Loader
from gateway.reference.refresh import Refresher
from gateway.risk import firm
from gateway.risk.margin import MarginDesk
from gateway.risk.portfolio import PortfolioRisk
from gateway.rules.active_policy import ActivePolicy
from gateway.rules.registrar import Registrar
from gateway.settings import Settings
from gateway.wiring.brokers import download_master, wire_brokers
from gateway.wiring.market import wire_feed
from gateway.wiring.stores import Stores, Surroundings
from killswitch.triggers import RunawayThreshold

ACCOUNT_READS_PER_SECOND = 100
# Time for a busy process to act on a broker's time-out.
FLIGHT_SLACK_MS = 1_000


@dataclass(frozen=True)
class Core:
    """What takes an order to the broker. Every other subject is built on it."""

    settings: Settings
    around: Surroundings
    install_id: str
    database: Database
    redis: Store
    keyring: Keyring
    brokers: Brokers
    in_use: BrokersInUse
    broker_health: BrokerHealth
    feed: QuoteFeed
    clock: Clock
    policy: ActivePolicy
    vault: Vault
    health: Health
    directory: Directory
    path: OrderPath
    vetter: vetter.Vetter
    books: Books
    quotes: Quotes
    marks: LiveMarks
    registrar: Registrar
    loader: Loader
    refresher: Refresher
    master_fetcher: fetcher.MasterFetcher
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


def wire_core(
    settings: Settings,
    around: Surroundings,
    stores: Stores,
    engine: ActivePolicy,
    sessions: Sessions,
    background: Background,
    clock: Clock,
) -> Core:
    directory, board, redis, journal = stores.directory, stores.board, stores.redis, stores.journal
    archive = JournalReader(Connection(around.clickhouse_url, READER_SETTINGS, 25))
    brokers, quotes = wire_brokers(around, sessions, directory, clock), Quotes()
    in_use = BrokersInUse(directory)
    broker_health, is_demo = BrokerHealth(brokers, in_use, directory), around.seed is not None
    # The simulated broker has no longer windows.
    terms = BrokerTerms(directory, with_windows=settings.demo_broker_windows or not is_demo)
    kill_log, strikes = KillLog(redis, board), Strikes(redis, clock)
    books, marks, risk = Books(redis, kill_log), LiveMarks(quotes, directory), PortfolioRisk()
    margins = MarginDesk(brokers, clock, settings.book_age_ms // 2)
    flight_ms = round(settings.broker_timeout_seconds * 1000) + FLIGHT_SLACK_MS
    settler = Settler(books, redis, journal, background, clock, flight_ms)
    syncing = SyncParts(
        brokers,
        Bookkeeper(books, journal, clock),
        directory,
        quotes,
        strikes,
        margins,
        settings,
        clock,
        terms,
    )
    lanes = Lane(ACCOUNT_READS_PER_SECOND), Lane(ACCOUNT_READS_PER_SECOND)
    accounts = reconciler.Reconciler(
        WatchParts(syncing, background, *lanes), redis, books, settler, lambda: not reporter.shared_problems()
    )

    gate = Gate(redis, kill_log, board, directory, stores.keyring)
    mandates, queue, recorder = Mandates(directory), Queue(stores.database, clock), Recorder(journal, clock)
    planner = Planner(directory, books, quotes, marks, risk, board, settings, clock, mandates, terms)
    decider = Decider(books, planner, engine, settler, directory, journal, archive, brokers)
    path = OrderPath(
        stores.keyring,
        Crowd(Triage(books, quotes, accounts), Demand(directory, books)),
        Freshener(books, accounts, quotes, directory, clock, settings.quote_age_ms),
        decider,
        SecondLook(decider, CancelQueue(redis), accounts, margins, books),
        recorder,
        gate,
        BrokerWriter(brokers),
        settler,
        brokers,
        strikes,
        Holder(
            States(queue, journal, clock), books, quotes, recorder, round(settings.approval_seconds * 1000)
        ),
    )
    vetting = vetter.Vetter(path, WholeDecider(decider), syncing.keeper)
    registrar = Registrar(stores.database, directory, journal, clock)
    loader = Loader(directory, registrar)
    masters = fetcher.MasterFetcher(
        partial(download_master, brokers), in_use, loader, redis, clock, demo=is_demo
    )
    health = Health(
        {
            "postgres": lambda: directory.problem,
            "redis": lambda: redis.problem,
            "journal": lambda: journal.problem or stores.watch.problem,
            "policy": lambda: engine.problem,
            "broker": lambda: broker_health.problem,
            "set-up": lambda: (
                directory.lacking or stores.keyring.lacking or (masters.lacking if is_demo else None)
            ),
        }
    )
    is_shared = settings.redis_url is not None
    switchboard = Switchboard(board, kill_log, gate, stores.database, directory, journal, clock, is_shared)
    reporter: Reporter = Reporter(books, accounts, directory, health, broker_health, clock)

    # A staff search must not hold up a rebuild, so each has a connection of its own.
    history = JournalReader(Connection(around.clickhouse_url, READER_SETTINGS, 25))
    rebuilder = Rebuilder(
        redis, history, journal, stores.watch, directory, board, clock, settler, marks, queue, terms
    )
    quote_feed = wire_feed(settings, around, stores, brokers, quotes, accounts, background, clock)
    sweeping = sweeper.Sweeper(board, accounts, directory, path, background, reporter.obstacle)
    runaway = RunawayThreshold(settings.runaway_strikes, settings.runaway_seconds)
    tripping = trips.Trips(switchboard, accounts, directory, marks, strikes, runaway, clock)
    background.every(POLL_SECONDS, directory.poll)
    background.every(0.2, GenerationKeeper(redis, clock, rebuilder.rebuild).check, redis.doubted)
    background.every(0.5, stores.watch.check)
    background.every(0.5, engine.maintain)
    background.every(0.25, kill_log.catch_up)
    background.every(1, switchboard.store_missing, switchboard.unstored)
    background.every(reconciler.STEP_SECONDS, accounts.step)
    background.at_stop(accounts.leave)
    background.every(sweeper.STEP_SECONDS, sweeping.step, switchboard.unswept)
    background.every(vetter.STEP_SECONDS, vetting.end_overdue)
    background.every(trips.STEP_SECONDS, tripping.step)
    background.every(
        firm.STEP_SECONDS, firm.FirmShares(redis, accounts, directory, marks, risk).step, quotes.moved
    )
    if settings.roll_call or (settings.roll_call is None and around.seed is None):
        background.every(
            roll_call.STEP_SECONDS, roll_call.RollCall(directory, redis, books, accounts, clock).step
        )

    refresher = Refresher(
        [url.get_secret_value() for url in settings.refresh_urls],
        loader,
        sessions.leaving_from(""),
        clock,
        settings.refresh_seconds,
    )
    background.every(1, refresher.step)
    if settings.fetch_masters or is_demo:
        background.every(fetcher.STEP_SECONDS, masters.step)

    return Core(
        settings,
        around,
        stores.install_id,
        stores.database,
        redis,
        stores.keyring,
        brokers,
        in_use,
        broker_health,
        quote_feed,
        clock,
        engine,
        around.vault,
        health,
        directory,
        path,
        vetting,
        books,
        quotes,
        marks,
        registrar,
        loader,
        refresher,
        masters,
        accounts,
        Desk(syncing, journal),
        switchboard,
        reporter,
        SquareOff(path, books, accounts, directory, quotes, journal, clock, settings.quote_age_ms),
        journal,
        stores.watch,
        archive,
        background,
        asyncio.Event(),
    )
