"""People choose their own factors: on a first run, from an invitation, and when they change a password."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection, delete, select, update

from gateway.clock import Clock
from gateway.directory import tables
from gateway.directory.people import token_hash
from gateway.directory.vault import Vault
from gateway.journal.records import Origin
from gateway.refusals import CONFLICT, MALFORMED, Refused
from gateway.staff.factors import DIFFERENT_CHARACTERS_MIN, step_of
from gateway.staff.person import KEY_PREFIX, Person, admins, person_named
from gateway.staff.register import Change, Register
from gateway.staff.roster import existing
from gateway.staff.sign_in import Claim, SignedIn, SignIn, not_signed_in
from gateway.staff.tables import invitations

JOURNAL_WAIT_SECONDS = 5


class Factors(NamedTuple):
    password: str
    seed: str
    # Shows that the seed has reached the person's authenticator.
    code: str


@dataclass(frozen=True)
class Enrolment:
    register: Register
    sign_in: SignIn
    vault: Vault
    clock: Clock

    async def set_up(
        self,
        secret: str,
        name: str,
        factors: Factors,
        address: str,
        trace_id: str,
        *,
        single_user: bool,
        risk: bool = False,
    ) -> SignedIn:
        def first_admin(connection: Connection) -> Person:
            if admins(connection):
                raise Refused(CONFLICT.because("This install is set up already. Sign in, or ask an admin."))
            issued = select(invitations).where(invitations.c.token_sha256 == token_hash(secret.encode()))
            if not connection.execute(issued.where(invitations.c.person.is_(None))).first():
                raise not_signed_in(
                    "The set-up secret is wrong.", "Use the one in the file that the log names."
                )
            if person_named(connection, name):
                raise Refused(CONFLICT.because(f"Someone is already named {name}.", "name"))
            return Person(name, ("admin", "risk") if risk else ("admin",), founder=risk)

        def then(connection: Connection) -> None:
            connection.execute(delete(invitations).where(invitations.c.person.is_(None)))
            if single_user:
                connection.execute(update(tables.install).values(single_user=True))

        with self.sign_in.lobby.place_for(address), suppress(TimeoutError):
            # A script gets here before a gateway that has only just started has checked its journal.
            async with asyncio.timeout(JOURNAL_WAIT_SECONDS):
                while self.register.registrar.journal.problem:
                    await asyncio.sleep(0.05)
        return await self._enrol(
            "set_up", first_admin, factors, address, trace_id, then, single_user=single_user
        )

    async def accept(self, invitation: str, factors: Factors, address: str, trace_id: str) -> SignedIn:
        def invited(connection: Connection) -> Person:
            is_this = invitations.c.token_sha256 == token_hash(invitation.encode())
            is_open = invitations.c.expires_ms > self.clock.now_ms()
            if not (name := connection.scalar(select(invitations.c.person).where(is_this, is_open))):
                raise not_signed_in("The invitation is wrong, used or too old.", "Ask an admin for a reset.")
            return existing(person_named(connection, name))

        return await self._enrol("person_enrolled", invited, factors, address, trace_id, lambda _: None)

    async def change_password(self, origin: Origin, password: str, code: str, new_password: str) -> SignedIn:
        """Both factors are asked for again, so a stolen session cannot do it. All other sessions end."""
        name, sessions = origin.caller.person, self.sign_in.sessions
        if origin.caller.key_id != KEY_PREFIX + name:
            raise Refused(CONFLICT.because("This token is not that of someone who signed in."))
        with self.sign_in.lobby.place_for(origin.address):
            new_hash = await self.sign_in.passwords.hash_new(new_password, name)
        checked = await self.sign_in.check(Claim(name, password, code), origin.address, origin.trace_id)
        session = sessions.new()

        def edit(_: Connection, before: Person | None) -> Person:
            if before is None or before.disabled or before.password_hash != checked.password_hash:
                raise Refused(CONFLICT.because("This person was disabled or reset at the same moment."))
            return replace(before, password_hash=new_hash)

        change = Change("password_changed", name, edit, lambda db: sessions.store(db, name, session))
        return self.sign_in.signed_in(await self.register.make(change, origin, ""), session)

    async def _enrol(
        self,
        kind: str,
        entitled: Callable[[Connection], Person],
        factors: Factors,
        address: str,
        trace_id: str,
        then: Callable[[Connection], object],
        **details: object,
    ) -> SignedIn:
        """Nothing is spent unless all of it succeeds, so a mistyped code costs no invitation."""
        lobby, sessions = self.sign_in.lobby, self.sign_in.sessions
        with lobby.place_for(address):
            person = await lobby.run(entitled)
            chosen = await self._stored_form(factors, person.name)
        session = sessions.new()

        def edit(connection: Connection, _: Person | None) -> Person:
            return replace(entitled(connection), **chosen, last_address=address)

        def finish(connection: Connection) -> None:
            then(connection)
            sessions.store(connection, person.name, session)

        origin = sessions.origin_of(person, address, trace_id)
        enrolled = await self.register.make(Change(kind, person.name, edit, finish), origin, "", **details)
        return self.sign_in.signed_in(enrolled, session)

    async def _stored_form(self, factors: Factors, name: str) -> dict[str, object]:
        if len(set(factors.seed)) < DIFFERENT_CHARACTERS_MIN:
            raise Refused(MALFORMED.because("`totp_secret` should be random.", "totp_secret"))
        if (step := step_of(factors.code, factors.seed, self.clock.now_ms())) is None:
            message = "The code does not fit the TOTP secret. Check the authenticator and its clock."
            raise Refused(MALFORMED.because(message, "code"))
        return {
            "password_hash": await self.sign_in.passwords.hash_new(factors.password, name),
            "totp_sealed": self.vault.seal_bytes(factors.seed.encode()),
            "totp_step": step,
        }
