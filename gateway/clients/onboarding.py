"""Creating, finding and changing clients one at a time."""

from dataclasses import dataclass

import msgspec
from sqlalchemy import ColumnElement, select

from gateway.clients.edits import ClientEdit
from gateway.clients.plan import plan_edits
from gateway.clients.sign_offs import Proposed, SignOffs
from gateway.directory import tables
from gateway.directory.people import Client
from gateway.journal.records import Origin
from gateway.refusals import CONFLICT, MALFORMED, NOT_FOUND, Refused
from gateway.rules.consent import Consent, Stale
from gateway.rules.registrar import Registrar, Values
from gateway.rules.snapshot import Present, likeness

KIND = "client"


@dataclass(frozen=True)
class Wanted:
    # Part of the code, in either case.
    search: str | None = None
    status: str | None = None
    segment: str | None = None
    group: str | None = None
    after: str | None = None


@dataclass(frozen=True)
class Onboarding:
    registrar: Registrar
    sign_offs: SignOffs

    def read(self, client_id: str) -> Values:
        return _shown(self.registrar.directory.clients[client_id])

    async def page(self, wanted: Wanted, size: int) -> Values:
        reading = select(*tables.clients.c[Client.__struct_fields__]).where(*_conditions(wanted))
        reading = reading.order_by(tables.clients.c.id).limit(size + 1)
        rows = await self.registrar.database.run(lambda connection: connection.execute(reading).all())
        items = [_shown(Client(*row)) for row in rows[:size]]
        return {"items": items, "next": items[-1]["client_id"] if len(rows) > size else None}

    async def create(self, origin: Origin, edit: ClientEdit, reason: str) -> Values:
        return await self._edit(origin, edit, reason, is_new=True)

    async def change(self, origin: Origin, edit: ClientEdit, reason: str) -> Values:
        return await self._edit(origin, edit, reason, is_new=False)

    async def carry_out(self, origin: Origin, consent: Consent) -> Values:
        (edit,) = msgspec.json.decode(consent.content, type=list[ClientEdit])
        registrar = self.registrar
        async with registrar.turn:
            snapshot = await registrar.snapshot(likeness(edit.id))
            plan = plan_edits(consent.content, snapshot, registrar.clock.now_ms(), True)
            if plan.faults:
                raise Stale
            consent.require(plan.at_once)
            await registrar.apply_batch(
                "client_changed", origin, consent.reason, plan.batch, snapshot, consent
            )
        return self.read(edit.id)

    async def _edit(self, origin: Origin, edit: ClientEdit, reason: str, *, is_new: bool) -> Values:
        registrar = self.registrar
        async with registrar.turn:
            snapshot = await registrar.snapshot(likeness(edit.id))
            exists = edit.id in Present(snapshot).clients
            if is_new and exists:
                raise Refused(CONFLICT.because(f"The client {edit.id} exists already.", "client_id"))
            if not (is_new or exists):
                raise Refused(NOT_FOUND.because("No client has this ID.", "client_id"))
            plan = plan_edits(msgspec.json.encode([edit]), snapshot, registrar.clock.now_ms(), False)
            if faults := plan.faults:
                raise Refused(*(MALFORMED.because(f"`{f.column}` {f.problem}.", f.column) for f in faults))
            await registrar.apply_batch("client_changed", origin, reason, plan.batch, snapshot)
        if not plan.waiting.count:
            return self.read(edit.id)
        effect = plan.waiting.first[0]
        summary = f"{effect.what}: from {effect.before} to {effect.after}"
        proposed = Proposed(KIND, summary, plan.waiting_edits, plan.waiting, plan.at_once)
        return await self.sign_offs.ask(origin, reason, proposed)


def _shown(client: Client) -> Values:
    return {
        "client_id": client.id,
        "status": client.status,
        "segments": client.segments,
        "group": client.limit_group,
        "has_pan": client.pan_hash is not None,
    }


def _conditions(wanted: Wanted) -> list[ColumnElement[bool]]:
    columns, conditions = tables.clients.c, []
    if wanted.search:
        conditions.append(columns.id.icontains(wanted.search, autoescape=True))
    if wanted.status:
        conditions.append(columns.status == wanted.status)
    if wanted.segment:
        conditions.append(columns.segments.contains([wanted.segment]))
    if wanted.group:
        conditions.append(columns.limit_group == wanted.group)
    if wanted.after:
        conditions.append(columns.id > wanted.after)
    return conditions
