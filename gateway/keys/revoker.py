"""Takes access away. Like a kill, that must not wait for the journal."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace
from sqlalchemy import Update, update

from audit.store import JournalDown
from gateway.errors import Unavailable
from gateway.journal.records import Origin, staff_entry
from gateway.keys.issuer import Issuer, key_record
from gateway.keys.logins import login_record
from gateway.keys.tables import api_keys, key_logins
from gateway.keys.views import KeyView
from gateway.kills.switchboard import JOURNAL_PATIENCE_SECONDS
from gateway.rules.registrar import Registrar


@dataclass(frozen=True)
class Revoker:
    issuer: Issuer
    registrar: Registrar

    async def revoke(self, origin: Origin, key_id: str, reason: str) -> KeyView:
        """Its logins end with it. Its resting orders stay: a kill on the key cancels those."""
        key = self.issuer.find(origin, key_id)
        if not key.revoked:
            revoking = update(api_keys).where(api_keys.c.id == key_id).values(revoked=True)
            await self._apply(
                "key_revoked", origin, reason, revoking, key_record(key, replace(key, revoked=True))
            )
        return self.issuer.show(origin, key_id)

    async def log_out(self, origin: Origin, key_id: str, reason: str) -> KeyView:
        key = self.issuer.find(origin, key_id)
        ending = update(key_logins).where(key_logins.c.key_id == key_id).values(ends_ms=0)
        login = self.issuer.keyring.login_of(key, self.registrar.clock.now_ms())
        await self._apply("key_logged_out", origin, reason, ending, login_record(key, login, None))
        return self.issuer.show(origin, key_id)

    async def _apply(
        self, kind: str, origin: Origin, reason: str, statement: Update, details: dict[str, object]
    ) -> None:
        journal, clock = self.registrar.journal, self.registrar.clock
        journal.append(staff_entry(kind, clock.now(), origin, reason, **details))
        try:
            await self.registrar.database.run(lambda connection: connection.execute(statement))
        except Unavailable:
            journal.append(staff_entry("change_failed", clock.now(), origin, reason, change=kind))
            raise
        await self.registrar.directory.refresh_promptly()
        with suppress(JournalDown, TimeoutError):
            async with asyncio.timeout(JOURNAL_PATIENCE_SECONDS):
                await journal.flush(at_once=True)
