"""Changing one layer of limits. What tightens takes effect at once, and what loosens waits for a second person."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import msgspec

from gateway.clients.sign_offs import Proposed, SignOffs, in_one_line
from gateway.journal.records import Origin
from gateway.refusals import MALFORMED, Refused
from gateway.rules.consent import Consent, Effects
from gateway.rules.layers import EMPTY, FIRM, LayerKey, StoredLayer
from gateway.rules.limit_views import layer_shown
from gateway.rules.limits import FIRM_ONLY
from gateway.rules.registrar import Registrar, Values
from gateway.rules.snapshot import BatchBuilder, Present, Snapshot, likeness
from gateway.rules.timelines import Chain, LayerEdit, changed_names, edited, effects_on, without_loosening
from gateway.rules.wording import time_in_words

KIND = "limits"
TEMPORARY_DAYS_MAX = 366
TEMPORARY_VALUES_MAX = 20


@dataclass(frozen=True)
class LimitChanges:
    registrar: Registrar
    sign_offs: SignOffs

    async def change(self, origin: Origin, key: LayerKey, edit: LayerEdit, reason: str) -> Values:
        async with self.registrar.turn:
            snapshot, present = await self._read(key)
            now_ms = self.registrar.clock.now_ms()
            before, below = present.layers.get(key, EMPTY), present.below(key)
            wanted = edited(before, edit, now_ms)
            _check(key, edit, wanted, now_ms)
            safe = wanted if present.single_user else without_loosening(below, before, wanted, now_ms)
            # A group that does not exist yet is not made by a change that has yet to be agreed.
            if safe == wanted or safe != before:
                await self._store(origin, reason, key, snapshot, present, safe, None)
        answer = self._answer(key, edit, safe, now_ms)
        if safe == wanted:
            return answer
        rest = edit.only(set(changed_names(safe, wanted)))
        waiting = _effects(below, safe, edited(safe, rest, now_ms), now_ms)
        summary = in_one_line(f"Limits of {'the firm' if key == FIRM else ' '.join(key)}", waiting.first)
        applied = _effects(below, before, safe, now_ms)
        proposed = Proposed(KIND, summary, msgspec.json.encode([key, rest]), waiting, applied, edit.until_ms)
        return answer | await self.sign_offs.ask(origin, reason, proposed)

    async def carry_out(self, origin: Origin, consent: Consent) -> Values:
        key, edit = msgspec.json.decode(consent.content, type=tuple[LayerKey, LayerEdit])
        async with self.registrar.turn:
            snapshot, present = await self._read(key)
            now_ms, before = self.registrar.clock.now_ms(), present.layers.get(key, EMPTY)
            wanted = edited(before, edit, now_ms)
            consent.require(_effects(present.below(key), before, wanted, now_ms))
            await self._store(origin, consent.reason, key, snapshot, present, wanted, consent)
        return self._answer(key, edit, wanted, now_ms)

    async def _read(self, key: LayerKey) -> tuple[Snapshot, Present]:
        snapshot = await self.registrar.snapshot(likeness(key[1]) if key[0] == "client" else "")
        return snapshot, Present(snapshot)

    async def _store(
        self,
        origin: Origin,
        reason: str,
        key: LayerKey,
        snapshot: Snapshot,
        present: Present,
        layer: StoredLayer,
        consent: Consent | None,
    ) -> None:
        rows = BatchBuilder()
        rows.set_layer(key, present.layers.get(key), layer)
        await self.registrar.apply_batch("limits_changed", origin, reason, rows.build(), snapshot, consent)

    def _answer(self, key: LayerKey, edit: LayerEdit, layer: StoredLayer, now_ms: int) -> Values:
        return layer_shown(layer, now_ms) | {"notes": list(self._notes(key, edit, layer, now_ms))}

    def _notes(self, key: LayerKey, edit: LayerEdit, layer: StoredLayer, now_ms: int) -> Iterator[str]:
        """A misspelt name is not refused, since it may be one that is still to come."""
        directory = self.registrar.directory
        if key[0] == "group" and all(each.limit_group != key[1] for each in directory.clients.values()):
            yield f"No client is in the group {key[1]} yet."
        names = edit.values.get("restricted") or ()
        if strangers := [name for name in names if not directory.instruments.knows(name)]:
            yield f"No loaded instrument is named {', '.join(strangers[:10])}. Check the spelling."
        for name in edit.values if edit.until_ms is None else ():
            if standing := layer.standing(name, now_ms):
                yield f"A temporary value of {name} stands until {time_in_words(standing.until_ms)}."


def _effects(below: Chain, before: StoredLayer, after: StoredLayer, now_ms: int) -> Effects:
    return Effects.of(effects_on(changed_names(before, after), [*below, before], [*below, after], now_ms))


def _check(key: LayerKey, edit: LayerEdit, wanted: StoredLayer, now_ms: int) -> None:
    for name in sorted(FIRM_ONLY & edit.values.keys()) if key != FIRM else ():
        if edit.values[name] is not None:
            raise Refused(MALFORMED.because(f"`{name}` can be set only for the firm.", f"limits.{name}"))
    if edit.until_ms is not None and not 0 < edit.until_ms - now_ms <= TEMPORARY_DAYS_MAX * 86_400_000:
        message = f"`until` should be in the future, and at most {TEMPORARY_DAYS_MAX} days away."
        raise Refused(MALFORMED.because(message, "until"))
    for name, count in Counter(each.limit for each in wanted.temporary).items():
        if edit.until_ms is not None and count > TEMPORARY_VALUES_MAX:
            message = f"`{name}` would have more than {TEMPORARY_VALUES_MAX} temporary values in this layer."
            raise Refused(MALFORMED.because(message, f"limits.{name}", TEMPORARY_VALUES_MAX))
