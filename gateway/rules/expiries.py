"""Journals the end of each temporary limit, and then clears it away. It ends on time whether or not this runs."""

from dataclasses import dataclass

import msgspec

from audit.query import Filter, JournalReader
from gateway.clients.claims import claimed
from gateway.clock import from_ms
from gateway.ids import digest_of
from gateway.journal.access import needing_journal
from gateway.journal.records import Origin, staff_entry
from gateway.pipeline.proposal import THE_GATEWAY
from gateway.rules.layers import EMPTY, LayerKey, StoredLayer
from gateway.rules.registrar import CHANGE_SECONDS_MAX, Registrar
from gateway.rules.snapshot import BatchBuilder, Present, likeness

STEP_SECONDS = 0.5
CLAIM_SECONDS = 30

_KIND = "limits_changed"


@dataclass(frozen=True)
class Expiries:
    registrar: Registrar
    archive: JournalReader

    async def step(self) -> None:
        registrar = self.registrar
        layers, now_ms = registrar.directory.limit_layers, registrar.clock.now_ms()
        due = [key for key in layers.expiring if layers.stored[key].temporary[0].until_ms <= now_ms]
        if not due or registrar.journal.problem:
            return
        async with claimed(registrar.database, registrar.clock, "expiries", CLAIM_SECONDS) as is_ours:
            for key in due if is_ours else ():
                if registrar.clock.now_ms() - now_ms < CLAIM_SECONDS * 1000 // 2:
                    async with registrar.turn:
                        await self._clear_soonest(key, now_ms)

    async def _clear_soonest(self, key: LayerKey, now_ms: int) -> None:
        snapshot = await self.registrar.snapshot(likeness(key[1]))
        before = Present(snapshot).layers.get(key, EMPTY)
        if not before.temporary or (ended_ms := before.temporary[0].until_ms) > now_ms:
            return
        after = StoredLayer(
            before.limits, tuple(each for each in before.temporary if each.until_ms != ended_ms)
        )
        await self._journal_once(key, before, after, ended_ms)
        rows = BatchBuilder()
        rows.set_layer(key, before, after)
        await self.registrar.database.run(lambda db: rows.build().write(db, snapshot), CHANGE_SECONDS_MAX)

    async def _journal_once(
        self, key: LayerKey, before: StoredLayer, after: StoredLayer, ended_ms: int
    ) -> None:
        """The trace ID follows from the expiry, so a record left by a crash is found and not written again."""
        journal, trace_id = self.registrar.journal, digest_of(msgspec.json.encode([key, ended_ms]))
        with needing_journal():
            await journal.flush()
            found, _ = await self.archive.page(
                Filter([_KIND], since=from_ms(ended_ms - 1), refs=[trace_id]), 1
            )
            if found:
                return
            entry = staff_entry(
                _KIND,
                self.registrar.clock.now(),
                Origin(THE_GATEWAY, "", trace_id),
                "A temporary limit ended.",
                subject={"layer": key[0], "subject": key[1]},
                before=before,
                after=after,
                expired_ms=ended_ms,
            )
            entry.client_id = key[1] if key[0] == "client" else ""
            await journal.write(entry)
