"""Clients' static IP addresses, and the families within which one may be shared."""

from collections import defaultdict
from dataclasses import dataclass

from msgspec.structs import replace
from sqlalchemy import Connection

from gateway.calendar.times import date_of
from gateway.clock import Clock
from gateway.journal.records import Origin
from gateway.keys.clerk import Clerk, Edit, require_person
from gateway.keys.days import next_week_ms
from gateway.keys.forms import NewAddresses, NewFamily
from gateway.keys.keyring import Keyring
from gateway.keys.rows import StaticIps
from gateway.keys.settings import Weekday
from gateway.keys.tables import static_ips
from gateway.keys.views import AddressView, FamilyView, moment
from gateway.refusals import CONFLICT, MALFORMED, NOT_FOUND, ROLE_NOT_PERMITTED, Refused


@dataclass(frozen=True)
class AddressBook:
    keyring: Keyring
    clerk: Clerk
    clock: Clock
    week_starts: Weekday

    def show(self, client_id: str) -> AddressView:
        row = self.keyring.static_ips.get(client_id) or StaticIps(client_id)
        primary, secondary, *_ = *row.addresses, None, None
        return AddressView(
            client_id=client_id,
            primary=primary,
            secondary=secondary,
            family=row.family,
            next_change_at=moment(self._fixed_until_ms(row, self.clock.now_ms())),
        )

    def families(self) -> list[FamilyView]:
        members = defaultdict(list)
        for row in self.keyring.static_ips.values():
            if row.family:
                members[row.family].append(row.client_id)
        return [FamilyView(name=name, clients=sorted(members[name])) for name in sorted(members)]

    async def register(self, origin: Origin, client_id: str, asked: NewAddresses) -> AddressView:
        """Only a new address uses the week's change, so one that is no longer safe can always be dropped."""
        if asked.exception:
            _require_risk_in_person(origin)
        addresses, now_ms = [each for each in (asked.primary, asked.secondary) if each], self.clock.now_ms()

        def plan(connection: Connection) -> Edit:
            found = StaticIps.read(connection, static_ips.c.client_id == client_id)
            before = found.get(client_id, StaticIps(client_id))
            after, until_ms = replace(before, addresses=addresses), None
            if set(addresses) - set(before.addresses):
                until_ms = self._fixed_until_ms(before, now_ms)
                after = replace(after, changed_ms=0 if before.changed_ms is None else now_ms)
            if until_ms and not asked.exception:
                raise _changed_this_week(until_ms)
            _refuse_sharing(connection, [after])
            details: dict[str, object] = {"client_id": client_id, "subject": {"id": client_id}}
            details |= {"before": {"addresses": before.addresses}, "after": {"addresses": addresses}}
            return Edit([] if after == before else [after], details | {"exception": bool(until_ms)})

        await self.clerk.change("static_ips_changed", origin, asked.reason, static_ips, plan)
        return self.show(client_id)

    async def declare_family(self, origin: Origin, name: str, asked: NewFamily) -> FamilyView:
        members = sorted(set(asked.clients))
        if unknown := [each for each in members if each not in self.clerk.registrar.directory.clients]:
            raise Refused(MALFORMED.because(f"`clients` names {unknown[0]}, which is no client.", "clients"))
        await self._set_members(origin, name, members, asked.request, asked.reason)
        return FamilyView(name=name, clients=members)

    async def dissolve_family(self, origin: Origin, name: str, reason: str) -> FamilyView:
        await self._set_members(origin, name, [], None, reason)
        return FamilyView(name=name, clients=[])

    async def _set_members(
        self, origin: Origin, name: str, members: list[str], request: str | None, reason: str
    ) -> None:
        def plan(connection: Connection) -> Edit:
            found = StaticIps.read(
                connection, static_ips.c.client_id.in_(members) | (static_ips.c.family == name)
            )
            before = sorted(row.client_id for row in found.values() if row.family == name)
            if not before and not members:
                raise Refused(NOT_FOUND.because("No family has this name.", "name"))
            if taken := next((row for row in found.values() if row.family not in (None, name)), None):
                raise Refused(CONFLICT.because(f"{taken.client_id} is in the family {taken.family}."))
            rows = [
                replace(found.get(each, StaticIps(each)), family=name if each in members else None)
                for each in sorted({*members, *before})
            ]
            _refuse_sharing(connection, rows)
            details: dict[str, object] = {"subject": {"name": name}, "request": request}
            details |= {"before": {"clients": before}, "after": {"clients": members}}
            return Edit([] if before == members else rows, details)

        await self.clerk.change("family_changed", origin, reason, static_ips, plan)

    def _fixed_until_ms(self, row: StaticIps, now_ms: int) -> int | None:
        until_ms = next_week_ms(row.changed_ms or 0, self.week_starts)
        return until_ms if now_ms < until_ms else None


def _refuse_sharing(connection: Connection, rows: list[StaticIps]) -> None:
    """The other client is not named, since an owner must learn nothing of it."""
    addresses = [address for row in rows for address in row.addresses]
    users = StaticIps.read(connection, static_ips.c.addresses.overlap(addresses))
    users |= {row.client_id: row for row in rows}
    for row in rows:
        for other in users.values():
            is_kin = other is row or (row.family is not None and other.family == row.family)
            if not is_kin and (shared := sorted(set(row.addresses) & set(other.addresses))):
                message = f"{shared[0]} would serve two clients that are not in one declared family."
                raise Refused(CONFLICT.because(message, shared[0]))


def _require_risk_in_person(origin: Origin) -> None:
    if not origin.caller.holds("risk"):
        raise Refused(ROLE_NOT_PERMITTED.because("An `exception` needs the role risk.", origin.caller.role))
    require_person(origin, "grant an exception")


def _changed_this_week(until_ms: int) -> Refused:
    day = date_of(until_ms).isoformat()
    message = (
        f"The addresses were changed this week. Wait until {day}, or ask the risk desk for an exception."
    )
    return Refused(CONFLICT.because(message, limit=day))
