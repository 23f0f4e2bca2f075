"""A person as stored, and as a caller."""

import secrets
from collections import Counter
from typing import Any, Literal, TypeAlias

import msgspec
from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, func, select

from gateway.directory.people import Caller
from gateway.staff.tables import people

PersonRole: TypeAlias = Literal["admin", "risk", "compliance", "viewer", "trader"]
Status: TypeAlias = Literal["invited", "active", "disabled"]

# Someone with several acts in the first that a route admits.
ROLES: tuple[PersonRole, ...] = ("admin", "risk", "compliance", "viewer", "trader")
KEY_PREFIX = "person:"
NAME_PATTERN = r"[a-z0-9][a-z0-9._@-]{0,63}"
# ASCII only, since other letters can become these in lower case.
EMAIL_PATTERN = r"[!-?A-~]{1,64}@[A-Za-z0-9.-]{1,253}"
SUBJECT_PATTERN = r"[ -~]{1,255}"
# Who acts before anyone has proved who they are.
NOBODY = Caller("anonymous", "system")

_PEOPLE_LOCK = 0x70656F70


class Person(Struct, frozen=True):
    name: str
    roles: tuple[PersonRole, ...]
    client_id: str | None = None
    disabled: bool = False
    password_hash: str | None = None
    totp_sealed: str | None = None
    totp_step: int | None = None
    last_address: str | None = None
    oidc_email: str | None = None
    oidc_issuer: str | None = None
    oidc_subject: str | None = None
    # Those who could have taken up the invitation, until someone else confirms the account.
    sponsors: tuple[str, ...] = ()
    # One of the first two with the risk role. It is never cleared, so that there is no third.
    founder: bool = False

    @property
    def status(self) -> Status:
        if self.disabled:
            return "disabled"
        has_used_provider = self.oidc_subject and self.last_address is not None
        return "active" if self.password_hash or has_used_provider else "invited"

    @property
    def is_active_admin(self) -> bool:
        return "admin" in self.roles and self.status == "active"

    def shown(self) -> dict[str, Any]:
        """All that may be listed or journalled."""
        names = ("name", "roles", "client_id", "status", "sponsors", "oidc_email", "oidc_subject")
        return {name: getattr(self, name) for name in names}

    def __repr__(self) -> str:
        return f"Person({self.name})"


def new_token(purpose: str) -> str:
    """Of the form that the logs and the journal remove."""
    return f"pehra_{purpose}_{secrets.token_urlsafe(32)}"


def lock_people(connection: Connection) -> None:
    """Until the transaction ends. Whatever writes people, invitations or sessions takes its turn."""
    connection.execute(select(func.pg_advisory_xact_lock(_PEOPLE_LOCK)))


def people_where(
    connection: Connection, *conditions: ColumnElement[bool], limit: int | None = None
) -> list[Person]:
    rows = connection.execute(select(people).where(*conditions).order_by(people.c.name).limit(limit))
    return [msgspec.convert(row, Person, from_attributes=True) for row in rows]


def person_where(connection: Connection, *conditions: ColumnElement[bool]) -> Person | None:
    return next(iter(people_where(connection, *conditions, limit=1)), None)


def person_named(connection: Connection, name: str) -> Person | None:
    return person_where(connection, people.c.name == name)


def admins(connection: Connection) -> list[Person]:
    return people_where(connection, people.c.roles.contains(["admin"]))


def count_roles(connection: Connection) -> Counter[str]:
    """Among those who are not disabled."""
    return Counter(connection.scalars(select(func.unnest(people.c.roles)).where(~people.c.disabled)))
