"""Activating the firm's own controls. No one can tell whether new Rego is stricter, so it always takes two people."""

from dataclasses import dataclass

import msgspec

from gateway.clients.sign_offs import Proposed, SignOffs
from gateway.directory import tables
from gateway.journal.records import Origin
from gateway.policy.firm import PackBroken
from gateway.policy.pack import Pack
from gateway.refusals import MALFORMED, Refused
from gateway.rules.active_policy import ActivePolicy, Sources, keep_sources
from gateway.rules.consent import Consent, Effect, Effects
from gateway.rules.registrar import Registrar, Values

KIND = "policy"


@dataclass(frozen=True)
class PolicyChanges:
    registrar: Registrar
    sign_offs: SignOffs
    policy: ActivePolicy

    def active(self) -> Values:
        pack = self.policy.pack
        controls = [{"name": each.name, "code": each.code, "title": each.title} for each in pack.controls]
        files = sorted(self.registrar.directory.firm_sources)
        return {"revision": pack.revision, "controls": controls, "firm_files": files}

    async def activate(self, origin: Origin, sources: Sources, reason: str) -> Values:
        pack = await self._checked(sources)
        if not await self.sign_offs.are_needed():
            return await self._store(origin, reason, pack, sources, None)
        await self.registrar.directory.refresh_promptly()
        effects = _effects(self.registrar.directory.firm_sources, sources)
        if not effects.count:
            return self.active()
        summary = (
            f"Activate policy {pack.revision}, changing {', '.join(each.what for each in effects.first)}"
        )
        content = msgspec.json.encode(sources, order="sorted")
        return await self.sign_offs.ask(origin, reason, Proposed(KIND, summary, content, effects))

    async def carry_out(self, origin: Origin, consent: Consent) -> Values:
        sources = msgspec.json.decode(consent.content, type=Sources)
        return await self._store(origin, consent.reason, await self._checked(sources), sources, consent)

    async def _checked(self, sources: Sources) -> Pack:
        try:
            return (await self.policy.compiler.check(sources)).pack
        except PackBroken as error:
            raise Refused(MALFORMED.because(str(error), "sources")) from None

    async def _store(
        self, origin: Origin, reason: str, pack: Pack, sources: Sources, consent: Consent | None
    ) -> Values:
        def edit(row: Values | None) -> Values:
            if consent:
                consent.require(_effects(row["sources"] if row else {}, sources))
            return {"revision": pack.revision, "sources": sources}

        await self.registrar.database.run(lambda connection: keep_sources(connection, pack))
        await self.registrar.change_row(
            "policy_changed", origin, reason, tables.firm_policy, {"slot": "active"}, edit, consent
        )
        await self.policy.maintain()
        return self.active()


def _effects(before: Sources, after: Sources) -> Effects:
    return Effects.of(
        Effect(name, before.get(name, "absent"), after.get(name, "absent"), True)
        for name in sorted(before.keys() | after.keys())
        if before.get(name) != after.get(name)
    )
