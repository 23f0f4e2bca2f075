"""The declaration that one person runs the install, so that no change waits for a second."""

from dataclasses import dataclass

from gateway.clients.sign_offs import Proposed, SignOffs
from gateway.directory import tables
from gateway.journal.records import Origin
from gateway.rules.consent import Consent, Effect, Effects, Stale
from gateway.rules.registrar import Registrar, Values

KIND = "single_user"

_DECLARING = Effects.of([Effect("A change that loosens", "needs a second person", "needs one person", True)])


@dataclass(frozen=True)
class SingleUser:
    registrar: Registrar
    sign_offs: SignOffs
    install_id: str

    async def set(self, origin: Origin, reason: str, *, declared: bool) -> Values:
        if not declared:
            return await self._store(origin, reason, None, declared=False)
        if not await self.sign_offs.are_needed():
            return {"single_user": True}
        summary = "Declare the install single-user, so that no change waits for a second person"
        return await self.sign_offs.ask(origin, reason, Proposed(KIND, summary, b"", _DECLARING))

    async def carry_out(self, origin: Origin, consent: Consent) -> Values:
        consent.require(_DECLARING)
        return await self._store(origin, consent.reason, consent, declared=True)

    async def _store(self, origin: Origin, reason: str, consent: Consent | None, *, declared: bool) -> Values:
        def edit(row: Values | None) -> Values | None:
            if consent and row and row["single_user"]:
                raise Stale
            return row and row | {"single_user": declared}

        key = {"id": self.install_id}
        await self.registrar.change_row("install_changed", origin, reason, tables.install, key, edit, consent)
        return {"single_user": declared}
