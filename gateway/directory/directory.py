"""This process's copy of the database, polled for changes and good only for a short while."""

import time
from collections import defaultdict
from collections.abc import Callable
from typing import TypeVar

import msgspec
from sqlalchemy import Connection, Table, select, true

from brokers.model import InstrumentKey
from gateway.directory import tables
from gateway.directory.database import Database
from gateway.directory.people import BrokerSession, Caller, Client, token_hash
from gateway.directory.vault import Vault
from gateway.errors import Unavailable
from gateway.market.calendar import Calendar, TradingDay
from gateway.market.instruments import Instrument
from killswitch.board import Board
from killswitch.switch import Kill

POLL_SECONDS = 0.25
AGE_SECONDS_MAX = 2.0
LOAD_SECONDS_MAX = 30.0

Shape = TypeVar("Shape")
_REVISIONS = select(tables.install.c.id, tables.revisions).outerjoin(tables.revisions, true())


class Directory:
    def __init__(
        self, database: Database, install_id: str, vault: Vault, board: Board, *, demo: bool
    ) -> None:
        self.clients: dict[str, Client] = {}
        self.algos: dict[tuple[str, str], list[str]] = {}
        self.sessions: dict[str, BrokerSession] = {}
        self.instruments: dict[InstrumentKey, Instrument] = {}
        self.calendar = Calendar((), held=demo)
        self.stored_kills: dict[str, Kill] = {}
        self.callers: dict[str, Caller] = {}
        # Revoked ones too, since their orders may still rest.
        self.key_ids: set[str] = set()
        self._database = database
        self._install_id = install_id
        self._vault = vault
        self._board = board
        self._demo = demo
        self._revisions: dict[str, int] = {}
        self._read_at = -AGE_SECONDS_MAX
        self._failure = "it has not been read yet"

    @property
    def problem(self) -> str | None:
        return self._failure if time.monotonic() - self._read_at > AGE_SECONDS_MAX else None

    @property
    def lacking(self) -> str | None:
        needed = {"clients": self.clients, "API keys": self.callers, "instruments": self.instruments}
        absent = [name for name, found in needed.items() if not found]
        return f"there are no {', no '.join(absent)}" if absent else None

    def require_fresh(self) -> None:
        if problem := self.problem:
            raise Unavailable("postgres", problem)

    def caller_for(self, token: bytes) -> Caller | None:
        return self.callers.get(token_hash(token))

    def session_of(self, client_id: str, now_ms: int) -> BrokerSession | None:
        session = self.sessions.get(client_id)
        return session if session and (session.expires_ms is None or now_ms < session.expires_ms) else None

    def lot_of(self, key: InstrumentKey) -> int | None:
        return self.instruments[key].lot if key in self.instruments else None

    async def refresh(self) -> None:
        started = time.monotonic()
        try:
            revisions, sections = await self._database.run(self._read_changes, LOAD_SECONDS_MAX)
        except Unavailable as failure:
            self._failure = failure.detail
            raise
        if started < self._read_at:
            return
        for take in sections:
            take()
        self._revisions, self._read_at = revisions, started
        self._failure = f"no answer within {AGE_SECONDS_MAX:g} seconds"

    def _read_changes(self, connection: Connection) -> tuple[dict[str, int], list[Callable[[], None]]]:
        """Runs on a thread. What it returns is put in place on the event loop, all at one moment."""
        found = connection.execute(_REVISIONS).all()
        if not found or found[0][0] != self._install_id:
            raise Unavailable("postgres", "the database is empty, or belongs to another install")
        revisions = {section: count for _, section, count in found if section}
        loaders = {
            "clients": self._load_clients,
            "api_keys": self._load_keys,
            "algos": self._load_algos,
            "broker_logins": self._load_logins,
            "instruments": self._load_instruments,
            "trading_days": self._load_days,
            "kills": self._load_kills,
        }
        changed = (name for name in loaders if revisions.get(name) != self._revisions.get(name))
        try:
            return revisions, [loaders[name](connection) for name in changed]
        except msgspec.ValidationError as error:
            raise Unavailable("postgres", f"a row is not valid: {error}") from None

    def _load_clients(self, connection: Connection) -> Callable[[], None]:
        return self._setter(clients={each.id: each for each in _all(connection, tables.clients, Client)})

    def _load_keys(self, connection: Connection) -> Callable[[], None]:
        rows = connection.execute(select(tables.api_keys)).all()
        usable = (row for row in rows if not row.revoked and row.role != "system")
        callers = {row.token_sha256: Caller(row.id, row.role, row.client_id) for row in usable}
        return self._setter(callers=callers, key_ids={row.id for row in rows})

    def _load_algos(self, connection: Connection) -> Callable[[], None]:
        algos = defaultdict(list)
        for row in connection.execute(select(tables.algos).order_by(tables.algos.c.algo_id)):
            algos[row.client_id, row.venue].append(row.algo_id)
        return self._setter(algos=dict(algos))

    def _load_logins(self, connection: Connection) -> Callable[[], None]:
        sessions = {}
        for row in connection.execute(select(tables.broker_logins)):
            known = self.sessions.get(row.client_id)
            login = known.login if known and known.id == row.id else self._vault.unseal(row.sealed)
            if login and login.client_id == row.client_id:
                sessions[row.client_id] = BrokerSession(row.id, login, row.expires_ms)
        return self._setter(sessions=sessions)

    def _load_instruments(self, connection: Connection) -> Callable[[], None]:
        instruments = _all(connection, tables.instruments, Instrument)
        return self._setter(instruments={(each.exchange, each.symbol): each for each in instruments})

    def _load_days(self, connection: Connection) -> Callable[[], None]:
        return self._setter(
            calendar=Calendar(_all(connection, tables.trading_days, TradingDay), held=self._demo)
        )

    def _load_kills(self, connection: Connection) -> Callable[[], None]:
        rows = [
            (msgspec.convert(row.kill, Kill), row.lifted) for row in connection.execute(select(tables.kills))
        ]

        def take() -> None:
            self.stored_kills = {kill.id: kill for kill, _ in rows}
            for kill, lifted in rows:
                self._board.lift(kill.id) if lifted else self._board.engage(kill)

        return take

    def _setter(self, **sections: object) -> Callable[[], None]:
        return lambda: vars(self).update(sections)


def _all(connection: Connection, table: Table, shape: type[Shape]) -> list[Shape]:
    return [msgspec.convert(row, shape, from_attributes=True) for row in connection.execute(select(table))]
