"""What an admin does to people. None of it shows an admin anyone's password or seed."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection, delete, insert

from gateway.clock import Clock
from gateway.directory.database import Database
from gateway.directory.directory import Directory
from gateway.directory.people import token_hash
from gateway.journal.records import Origin
from gateway.refusals import CONFLICT, MALFORMED, NOT_FOUND, SECOND_PERSON_NEEDED, Refused
from gateway.staff.person import ROLES, Person, PersonRole, new_token, people_where, person_where
from gateway.staff.register import Change, Edit, Register
from gateway.staff.sponsors import admitted_by, require_two_people
from gateway.staff.tables import invitations, people

INVITATION_MS = 72 * 3_600_000


class Identity(NamedTuple):
    """Who someone is at the firm's provider. With neither, they use a password and codes."""

    email: str | None = None
    subject: str | None = None


class Invited(NamedTuple):
    person: Person
    # Neither, for someone who signs in through the provider.
    invitation: str | None
    expires_ms: int | None


@dataclass(frozen=True)
class Roster:
    register: Register
    database: Database
    directory: Directory
    clock: Clock
    issuer: str | None

    async def page(self, after: str, limit: int) -> list[Person]:
        return await self.database.run(lambda db: people_where(db, people.c.name > after, limit=limit))

    async def invite(
        self,
        origin: Origin,
        reason: str,
        name: str,
        roles: Collection[PersonRole],
        client_id: str | None,
        identity: Identity,
    ) -> Invited:
        _require_person(origin)
        new = Person(name, self._fitting(roles, client_id), client_id)

        def edit(connection: Connection, before: Person | None) -> Person:
            if before:
                raise Refused(CONFLICT.because(f"Someone is already named {name}.", "name"))
            person = admitted_by(connection, origin.caller.person, new, is_new=True)
            return self._known_as(connection, person, identity)

        return await self.admit_afresh(Change("person_invited", name, edit), origin, reason, identity)

    async def change(
        self,
        origin: Origin,
        reason: str,
        name: str,
        *,
        roles: Collection[PersonRole] | None,
        client_id: str | None,
        disabled: bool | None,
    ) -> Person:
        """The roles and the client are replaced together."""
        _require_person(origin)
        if roles is None and (client_id or disabled is None):
            raise Refused(MALFORMED.because("Give `roles`, with any `client_id`, or `disabled`.", "roles"))
        if roles and name == origin.caller.person and not self.directory.single_user:
            raise Refused(SECOND_PERSON_NEEDED.because("Your own roles are for another admin to change."))

        def edit(_: Connection, before: Person | None) -> Person:
            person = existing(before)
            if roles is not None:
                person = replace(person, roles=self._fitting(roles, client_id), client_id=client_id)
            return person if disabled is None else replace(person, disabled=disabled)

        return await self.register.make(Change("person_changed", name, edit), origin, reason)

    async def reset(self, origin: Origin, reason: str, name: str, identity: Identity) -> Invited:
        """Their password, seed and link to the provider stop working at once."""
        _require_person(origin)

        def edit(connection: Connection, before: Person | None) -> Person:
            cleared = self.clearing(identity)(connection, before)
            return admitted_by(connection, origin.caller.person, cleared, is_new=False)

        return await self.admit_afresh(Change("person_reset", name, edit), origin, reason, identity)

    async def confirm(self, origin: Origin, reason: str, name: str) -> Person:
        """States that the account is in its own person's hands, which clears its sponsors."""
        _require_person(origin)

        def edit(connection: Connection, before: Person | None) -> Person:
            person = existing(before)
            if person.status != "active":
                raise Refused(CONFLICT.because(f"{name} is {person.status}. They must have signed in first."))
            require_two_people(connection, origin.caller.person, name)
            return replace(person, sponsors=())

        return await self.register.make(Change("person_confirmed", name, edit), origin, reason)

    def clearing(self, identity: Identity) -> Edit:
        def edit(connection: Connection, before: Person | None) -> Person:
            person = existing(before)
            if person.disabled:
                raise Refused(CONFLICT.because(f"{person.name} is disabled. Enable them first."))
            cleared = Person(person.name, person.roles, person.client_id, founder=person.founder)
            return self._known_as(connection, cleared, identity)

        return edit

    async def admit_afresh(self, change: Change, origin: Origin, reason: str, identity: Identity) -> Invited:
        token, expires_ms = new_token("invitation"), self.clock.now_ms() + INVITATION_MS

        def then(connection: Connection) -> None:
            connection.execute(delete(invitations).where(invitations.c.person == change.name))
            if not any(identity):
                connection.execute(
                    insert(invitations).values((token_hash(token.encode()), change.name, expires_ms))
                )
            change.then(connection)

        person = await self.register.make(replace(change, then=then), origin, reason)
        return Invited(person, None, None) if any(identity) else Invited(person, token, expires_ms)

    def _fitting(self, roles: Collection[PersonRole], client_id: str | None) -> tuple[PersonRole, ...]:
        held = tuple(role for role in ROLES if role in roles)
        if not held or (len(held) > 1 and {"trader", "viewer"} & set(held)):
            message = "`roles` should be trader alone, viewer alone, or any of admin, risk and compliance."
            raise Refused(MALFORMED.because(message, "roles"))
        if held != ("viewer",) and (held == ("trader",)) != (client_id is not None):
            message = "A trader needs a `client_id`, a viewer may have one, and no other role can."
            raise Refused(MALFORMED.because(message, "client_id"))
        if client_id is not None and client_id not in self.directory.clients:
            raise Refused(NOT_FOUND.because("No client has this ID.", "client_id"))
        return held

    def _known_as(self, connection: Connection, person: Person, identity: Identity) -> Person:
        if not any(identity):
            return person
        if self.issuer is None:
            raise Refused(CONFLICT.because("No OpenID Connect provider is set. Set PEHRA_OIDC_ISSUER first."))
        email = identity.email and identity.email.lower()
        has_subject = (people.c.oidc_issuer == self.issuer) & (people.c.oidc_subject == identity.subject)
        for given, is_same in ((email, people.c.oidc_email == email), (identity.subject, has_subject)):
            if given and (other := person_where(connection, is_same, people.c.name != person.name)):
                raise Refused(CONFLICT.because(f"{other.name} already has this identity at the provider."))
        return replace(person, oidc_email=email, oidc_issuer=self.issuer, oidc_subject=identity.subject)


def existing(person: Person | None) -> Person:
    if person is None:
        raise Refused(NOT_FOUND.because("Nobody has this name."))
    return person


def _require_person(origin: Origin) -> None:
    """A key that could make a person could then give a person's consent."""
    if not origin.caller.person:
        raise Refused(SECOND_PERSON_NEEDED.because("Only someone who has signed in can change people."))
