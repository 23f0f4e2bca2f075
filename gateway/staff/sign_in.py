"""Signing in with a password and a one-time code."""

import hashlib
import hmac
import re
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection, update

from gateway.clock import Clock
from gateway.directory.directory import Directory
from gateway.directory.people import Caller
from gateway.directory.vault import Vault
from gateway.policy.reasons import Reason
from gateway.refusals import UNAUTHENTICATED, Refused
from gateway.staff import throttle
from gateway.staff.factors import Passwords, step_of
from gateway.staff.logbook import Logbook
from gateway.staff.person import NAME_PATTERN, Person, lock_people, person_named
from gateway.staff.sessions import Session, Sessions
from gateway.staff.tables import people
from gateway.staff.throttle import Allowance, Lobby, allowance


def not_signed_in(message: str, remedy: str) -> Refused:
    return Refused(Reason(UNAUTHENTICATED.code, message, None, None, remedy))


class SignedIn(NamedTuple):
    caller: Caller
    session: Session
    device_token: str | None = None


class Claim(NamedTuple):
    name: str
    password: str
    code: str
    # From an earlier sign-in. Its bearer's tries are counted apart, so that strangers cannot use them up.
    device_token: str = ""


def device_token_of(person: Person) -> str:
    """As hard to guess as the hash's salt, and changed with the password."""
    return "pehra_device_" + hashlib.sha256(f"device {person.password_hash}".encode()).hexdigest()


@dataclass(frozen=True)
class SignIn:
    lobby: Lobby
    passwords: Passwords
    sessions: Sessions
    logbook: Logbook
    directory: Directory
    vault: Vault
    clock: Clock

    async def open_session(self, claim: Claim, address: str, trace_id: str) -> SignedIn:
        session = self.sessions.new()
        return self.signed_in(await self.check(claim, address, trace_id, session), session)

    def signed_in(self, person: Person, session: Session) -> SignedIn:
        device_token = device_token_of(person) if person.password_hash else None
        return SignedIn(self.sessions.caller_of(person), session, device_token)

    async def check(
        self, claim: Claim, address: str, trace_id: str, session: Session | None = None
    ) -> Person:
        """Every failure gets one answer after the same work. Only the journal has its cause."""
        self.directory.require_fresh()
        with self.lobby.place_for(address):
            person, spent = await self.lobby.run(lambda db: self._begin(db, claim, address))
            is_password = await self.passwords.matches(
                claim.password, person.password_hash if person else None
            )
            if not person or not is_password:
                cause = "wrong password"
            elif (step := self._step_of(claim.code, person)) is None:
                cause = "wrong code"
            else:
                cause = await self.lobby.run(
                    lambda db: self._finish(db, person, step, address, spent, session)
                )
        if cause or not person:
            self.logbook.failed(person.name if person else None, cause, address, trace_id)
            raise not_signed_in(
                "The name, the password or the code is wrong, or the code has been used.",
                "Wait for the next code and try again, or ask an admin for a reset.",
            )
        origin = self.sessions.origin_of(person, address, trace_id)
        await self.logbook.succeeded(origin, "password", opens_session=session is not None)
        return person

    def _begin(
        self, connection: Connection, claim: Claim, address: str
    ) -> tuple[Person | None, list[Allowance]]:
        name = claim.name.strip().lower()
        person = person_named(connection, name) if re.fullmatch(NAME_PATTERN, name) else None
        allowances = _allowances(name, person, claim.device_token, address)
        throttle.spend(connection, allowances, self.clock.now_ms())
        return person, allowances

    def _step_of(self, code: str, person: Person) -> int | None:
        seed = self.vault.unseal_bytes(person.totp_sealed or "")
        return step_of(code, seed.decode(), self.clock.now_ms()) if seed else None

    def _finish(
        self,
        connection: Connection,
        checked: Person,
        step: int,
        address: str,
        spent: list[Allowance],
        session: Session | None,
    ) -> str:
        """Why not, or nothing once the code is used up."""
        lock_people(connection)
        person = person_named(connection, checked.name)
        if person is None or person.disabled or person.password_hash != checked.password_hash:
            return "disabled or reset"
        if step <= (person.totp_step or 0):
            return "code already used"
        connection.execute(
            update(people).where(people.c.name == person.name).values(totp_step=step, last_address=address)
        )
        throttle.give_back(connection, spent)
        if session:
            self.sessions.store(connection, person.name, session)
        return ""


def _allowances(name: str, person: Person | None, device_token: str, address: str) -> list[Allowance]:
    """A name that is nobody's is counted like any other."""
    given = device_token.encode(errors="replace")
    if person and person.password_hash and hmac.compare_digest(given, device_token_of(person).encode()):
        return [allowance(throttle.TRIES_BY_ONE_SOURCE, "device", device_token)]
    from_here = [
        allowance(throttle.TRIES_BY_ONE_SOURCE, "pair", name, throttle.network_of(address)),
        throttle.by_address(address),
    ]
    # Strangers elsewhere cannot shut a person out of the place where they last signed in.
    if person and address and address == person.last_address:
        return from_here
    return [*from_here, allowance(throttle.TRIES_BY_ACCOUNT, "account", name)]
