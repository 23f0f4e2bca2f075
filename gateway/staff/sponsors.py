"""Keeps one person from counting as two.

An admin sees each invitation that they issue, and could take it up. So until someone else confirms an account,
it counts as that admin too.
"""

from msgspec.structs import replace
from sqlalchemy import Connection, func, select

from gateway.directory.tables import install
from gateway.refusals import SECOND_PERSON_NEEDED, Refused
from gateway.staff.person import Person, person_named
from gateway.staff.tables import people

FOUNDERS_MAX = 2


def admitted_by(connection: Connection, admin: str, person: Person, *, is_new: bool) -> Person:
    """The first two with the risk role are taken on trust, since there is nobody yet to confirm them."""
    founders = connection.execute(select(func.count()).where(people.c.founder)).scalar_one()
    if is_new and "risk" in person.roles and founders < FOUNDERS_MAX:
        return replace(person, founder=True)
    if connection.scalar(select(install.c.single_user)):
        return person
    return replace(person, sponsors=tuple(sorted(_hands_behind(connection, admin) - {person.name})))


def require_two_people(connection: Connection, one: str, other: str) -> None:
    shared = sorted(_hands_behind(connection, one) & _hands_behind(connection, other))
    if shared:
        unconfirmed = " or ".join(sorted({one, other} - {shared[0]})) or one
        message = (
            f"{one} and {other} do not count as two people, since {shared[0]} could hold both accounts. "
            f"Ask someone else, who can also run `pehra people confirm` for {unconfirmed}."
        )
        raise Refused(SECOND_PERSON_NEEDED.because(message))


def _hands_behind(connection: Connection, name: str) -> set[str]:
    """A demo's own people have no row."""
    person = person_named(connection, name)
    return {name, *(person.sponsors if person else ())}
