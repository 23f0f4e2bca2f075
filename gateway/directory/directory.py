"""This process's copy of the database, polled for changes and good only for a short while."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

import msgspec
from sqlalchemy import Connection, Table, select, true

from brokers.model import InstrumentKey
from gateway.calendar.calendar import Calendar, Override, TradingDay
from gateway.clock import Clock
from gateway.directory import sections, tables
from gateway.directory.database import Database
from gateway.directory.followed import Followed, Value
from gateway.directory.in_force import InForce, SharedLimits
from gateway.directory.people import NO_ACCOUNT, BrokerAccount, BrokerSession, Client
from gateway.directory.sections import Held, Section
from gateway.directory.vault import Vault
from gateway.errors import Unavailable
from gateway.market.instruments import Instrument
from gateway.reference.catalogue import Catalogue
from gateway.reference.datasets import Datasets, Lookup
from gateway.reference.records import Bar, Holiday
from gateway.risk.history import Returns
from gateway.rules.algos import Algo
from gateway.rules.layers import FIRM, LayerKey, LayersAt
from gateway.rules.limits import Limits
from gateway.settings import Settings
from killswitch.board import Board
from killswitch.switch import Kill

POLL_SECONDS = 0.25
AGE_SECONDS_MAX = 2.0
PROMPT_SECONDS_MAX = 5.0
LOAD_SECONDS_MAX = 30.0

_REVISIONS = select(*tables.install.c["id", "single_user"], tables.revisions).outerjoin(
    tables.revisions, true()
)


class Directory:
    def __init__(
        self,
        database: Database,
        install_id: str,
        vault: Vault,
        board: Board,
        clock: Clock,
        settings: Settings,
        *,
        demo: bool,
    ) -> None:
        self.clients: dict[str, Client] = {}
        # The other accounts with each one's PAN.
        self.siblings: dict[str, list[str]] = {}
        self.single_user = False
        self.algos: dict[tuple[str, str], Algo] = {}
        self.accounts: dict[str, BrokerAccount] = {}
        self.sessions: dict[str, BrokerSession] = {}
        self.own_instruments: dict[InstrumentKey, Instrument] = {}
        self.datasets: Datasets = {}
        self.overrides: list[Override] = []
        self.held: Held | None = None
        self.firm_sources: dict[str, str] = {}
        self.stored_kills: dict[str, Kill] = {}
        self.lifted_kills: set[str] = set()
        self.calendar = Calendar((), (), settings.broker_hours)
        self.instruments = Catalogue({}, {}, "", "")
        self.returns = Returns({}, "2000-01-01")
        # Rises whenever `instruments` is replaced.
        self.edition = 0
        self._layers = LayersAt({}, 0)
        self._logins: dict[str, BrokerSession] = {}
        self._in_force: dict[str, InForce] = {}
        self._shared = SharedLimits(
            settings.model_dump(include={"quote_age_ms", "exchange_age_ms", "book_age_ms"})
        )
        self._database = database
        self._install_id = install_id
        self._vault = vault
        self._board = board
        self._clock = clock
        self._settings = settings
        self._demo = demo
        self._revisions: dict[str, int] = {}
        self._followed: list[Followed[Any]] = []
        self._refreshing = asyncio.Lock()
        self._read_at = -AGE_SECONDS_MAX
        self._failure = "it has not been read yet"

    @property
    def problem(self) -> str | None:
        return self._failure if time.monotonic() - self._read_at > AGE_SECONDS_MAX else None

    @property
    def lacking(self) -> str | None:
        needed = {"clients": self.clients, "instruments": self.instruments}
        absent = [name for name, found in needed.items() if not found]
        return f"there are no {', no '.join(absent)}" if absent else None

    @property
    def limit_layers(self) -> LayersAt:
        """As they stand now, with temporary values in place of those that they stand over."""
        self._pass_expiries()
        return self._layers

    def require_fresh(self) -> None:
        if problem := self.problem:
            raise Unavailable("postgres", problem)

    def follow(self, table: Table, read: Callable[[Connection], Value], until_read: Value) -> Followed[Value]:
        """Keep `read`'s result current. It runs on a thread whenever the table's revision trigger has fired."""
        followed = Followed(table.name, read, until_read)
        self._followed.append(followed)
        return followed

    def session_of(self, client_id: str, now_ms: int) -> BrokerSession | None:
        session = self.sessions.get(client_id)
        return session if session and (session.expires_ms is None or now_ms < session.expires_ms) else None

    def account_of(self, client_id: str) -> BrokerAccount:
        return self.accounts.get(client_id, NO_ACCOUNT)

    def broker_of(self, client_id: str) -> str:
        return self.accounts.get(client_id, NO_ACCOUNT).broker

    def lot_of(self, key: InstrumentKey) -> int | None:
        return self.instruments[key].lot if key in self.instruments else None

    def layers_of(self, client_id: str) -> list[tuple[str, Limits]]:
        layers = self.limit_layers
        return [(key[0], layers[key]) for key in self._layer_keys(client_id)]

    def in_force(self, client_id: str) -> InForce:
        self._pass_expiries()
        if client_id not in self._in_force:
            self._in_force[client_id] = self._shared.of(client_id, self._layer_keys(client_id), self._layers)
        return self._in_force[client_id]

    def limits_of(self, client_id: str) -> Limits:
        return self.in_force(client_id).limits

    def market_ms(self, now_ms: int) -> int:
        return self.held.market_ms if self.held else now_ms

    def today(self) -> TradingDay:
        """The latest trading day to have started. Over a weekend that is still Friday."""
        day = self.calendar.trading_day(self.market_ms(self._clock.now_ms()))
        return TradingDay(day.date, self.held.day_starts_ms, day.ends_ms) if self.held else day

    async def refresh(self) -> None:
        async with self._refreshing:
            started = time.monotonic()
            try:
                changes = await self._database.run(self._read_changes, LOAD_SECONDS_MAX)
            except Unavailable as failure:
                self._failure = failure.detail
                raise
            for followed, value, revision in changes.pop("followed"):
                followed.value, followed.revision = value, revision
            vars(self).update(changes)
            if "stored_kills" in changes:
                for kill in self.stored_kills.values():
                    self._board.lift(kill.id) if kill.id in self.lifted_kills else self._board.engage(kill)
            self._read_at, self._failure = started, f"no answer within {AGE_SECONDS_MAX:g} seconds"

    async def poll(self) -> None:
        await self.refresh()
        # A copy is as old as its read's start, so one that was held up would lapse before the next poll.
        if time.monotonic() - self._read_at > AGE_SECONDS_MAX / 2:
            await self.refresh()

    async def refresh_promptly(self) -> None:
        """For a caller who is waiting."""
        try:
            async with asyncio.timeout(PROMPT_SECONDS_MAX):
                await self.refresh()
        except TimeoutError:
            raise Unavailable("postgres", f"no answer within {PROMPT_SECONDS_MAX:g} seconds") from None

    def _layer_keys(self, client_id: str) -> list[LayerKey]:
        group = self.clients[client_id].limit_group if client_id in self.clients else None
        return [key for key in (FIRM, ("group", group or ""), ("client", client_id)) if key in self._layers]

    def _pass_expiries(self) -> None:
        if self._layers.ends_ms is not None and (now_ms := self._clock.now_ms()) >= self._layers.ends_ms:
            self._layers, self._in_force = self._layers.later(now_ms), {}

    def _read_changes(self, connection: Connection) -> Section:
        """Runs on a thread. What it returns is put in place on the event loop, all at one moment."""
        # Or a client could be read from before a change, and its limits from after it.
        connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        found = connection.execute(_REVISIONS).all()
        if not found or found[0][0] != self._install_id:
            raise Unavailable("postgres", "the database is empty, or belongs to another install")
        revisions = {row.section: row[-1] for row in found if row.section}
        readers: dict[str, Callable[[Connection], Section]] = {
            "clients": sections.clients,
            "limits": lambda db: sections.limits(db, self._clock.now_ms()),
            "algos": sections.algos,
            "broker_accounts": lambda db: sections.broker_accounts(db, self._vault),
            "broker_logins": lambda db: sections.broker_logins(db, self._vault, self._logins),
            "instruments": sections.instruments,
            "reference_data": lambda db: sections.reference_data(db, self.datasets),
            "calendar_overrides": sections.calendar_overrides,
            "demo_clock": sections.demo_clock if self._demo else lambda _: {},
            "firm_policy": sections.firm_policy,
            "kills": sections.kills,
        }
        changes: Section = {"_revisions": revisions, "single_user": found[0].single_user}
        try:
            for name, read in readers.items():
                if revisions.get(name) != self._revisions.get(name):
                    changes |= read(connection)
            changes["followed"] = [
                (each, each.read(connection), revisions.get(each.table, 0))
                for each in tuple(self._followed)
                if revisions.get(each.table, 0) != each.revision
            ]
            return changes | self._derived(changes)
        except (msgspec.DecodeError, ValueError) as error:
            raise Unavailable("postgres", f"a row is not valid ({type(error).__name__})") from None

    def _derived(self, changes: Section) -> Section:
        now, derived = vars(self) | changes, Section()
        if changes.keys() & {"clients", "_layers"}:
            derived["_in_force"] = {}
        if changes.keys() & {"accounts", "_logins"}:
            derived["sessions"] = sections.sessions(now["_logins"], now["accounts"])
        calendar, datasets = self.calendar, now["datasets"]
        if changes.keys() & {"datasets", "overrides"}:
            lists = (Lookup(each, Holiday).all() for each in datasets.values() if each.kind == "holidays")
            calendar = derived["calendar"] = Calendar(
                (day for days in lists for day in days), now["overrides"], self._settings.broker_hours
            )
        today = calendar.trading_day(now["held"].market_ms if now["held"] else self._clock.now_ms()).date
        is_new_day = today != self.instruments.today
        if is_new_day or "calendar" in derived or "own_instruments" in changes:
            previous = calendar.previous_trading_date("derivatives", today)
            derived["instruments"] = Catalogue(now["own_instruments"], datasets, today, previous)
            derived["edition"] = self.edition + 1
        if is_new_day or ("datasets" in changes and _histories(datasets) != _histories(self.datasets)):
            derived["returns"] = Returns(_closes(datasets), today)
        return derived


def _histories(datasets: Datasets) -> dict[str, str]:
    return {scope: each.sha256 for (kind, scope), each in datasets.items() if kind == "price_history"}


def _closes(datasets: Datasets) -> dict[str, list[tuple[str, int]]]:
    histories = {scope: Lookup(datasets["price_history", scope], Bar).all() for scope in _histories(datasets)}
    return {symbol: [(bar.date, bar.close) for bar in bars] for symbol, bars in histories.items()}
