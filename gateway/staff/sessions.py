"""People's sessions. Each process keeps a copy of them all, so that they serve while PostgreSQL is down."""

from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select

from audit.writer import JournalWriter
from gateway.clock import Clock
from gateway.directory.database import Database
from gateway.directory.directory import Directory
from gateway.directory.people import Caller, Role, token_hash
from gateway.journal.records import Origin, staff_entry
from gateway.refusals import CONFLICT, Refused
from gateway.staff.person import KEY_PREFIX, Person, lock_people, new_token
from gateway.staff.tables import people, sessions

SESSIONS_PER_PERSON_MAX = 20
TOKEN_PREFIX = b"pehra_session_"

_SOLE_USERS_ROLES: tuple[Role, ...] = ("admin", "risk", "compliance", "trader")


class Session(NamedTuple):
    token: str
    expires_ms: int


class _Holder(NamedTuple):
    name: str
    roles: list[Role]
    client_id: str | None
    expires_ms: int


class Sessions:
    def __init__(
        self, database: Database, directory: Directory, journal: JournalWriter, clock: Clock, seconds: int
    ) -> None:
        self._database = database
        self._directory = directory
        self._journal = journal
        self._clock = clock
        self._life_ms = seconds * 1000
        self._holders = directory.follow(sessions, _read, dict[str, _Holder]())

    def caller_for(self, token: bytes) -> Caller | None:
        holder = self._holders.value.get(token_hash(token))
        if holder is None or holder.expires_ms <= self._clock.now_ms():
            return None
        return self.caller_of(holder)

    def caller_of(self, who: Person | _Holder) -> Caller:
        is_sole_user = self._directory.single_user and "admin" in who.roles
        first, *others = _SOLE_USERS_ROLES if is_sole_user else who.roles
        return Caller(KEY_PREFIX + who.name, first, who.client_id, who.name, tuple(others))

    def origin_of(self, person: Person, address: str, trace_id: str) -> Origin:
        return Origin(self.caller_of(person), address, trace_id)

    def new(self) -> Session:
        """It counts for nothing until it is stored."""
        return Session(new_token("session"), self._clock.now_ms() + self._life_ms)

    def store(self, connection: Connection, name: str, session: Session) -> None:
        """In the transaction that checked the person, so that no change to them can come between."""
        own = select(sessions.c.token_sha256).where(sessions.c.person == name)
        oldest = own.order_by(sessions.c.expires_ms.desc()).offset(SESSIONS_PER_PERSON_MAX - 1)
        is_over = sessions.c.expires_ms <= self._clock.now_ms()
        connection.execute(delete(sessions).where(is_over | sessions.c.token_sha256.in_(oldest)))
        connection.execute(
            insert(sessions).values((token_hash(session.token.encode()), name, session.expires_ms))
        )

    async def end(self, token: bytes, origin: Origin) -> None:
        def forget(connection: Connection) -> int:
            lock_people(connection)
            return connection.execute(
                delete(sessions).where(sessions.c.token_sha256 == token_hash(token))
            ).rowcount

        if not await self._database.run(forget):
            raise Refused(CONFLICT.because("This token is not that of an open session."))
        await self._journal.write_or_spool(staff_entry("signed_out", self._clock.now(), origin, ""))
        await self._directory.refresh_promptly()


def end_sessions_of(connection: Connection, name: str) -> None:
    connection.execute(delete(sessions).where(sessions.c.person == name))


def _read(connection: Connection) -> dict[str, _Holder]:
    columns = sessions.c.token_sha256, *people.c["name", "roles", "client_id"], sessions.c.expires_ms
    rows = connection.execute(select(*columns).join_from(sessions, people).where(~people.c.disabled))
    return {row[0]: _Holder(*row[1:]) for row in rows}
