"""Works out what edits to clients would do, and how much of that can be done without a second person."""

from collections.abc import Iterator
from typing import NamedTuple, TypeVar, get_args

import msgspec
from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

from gateway.clients.edits import ClientEdit, Fault, Status
from gateway.directory.people import Client
from gateway.rules.consent import Effect, Effects
from gateway.rules.layers import EMPTY, StoredLayer
from gateway.rules.snapshot import Batch, BatchBuilder, Present, Snapshot, likeness
from gateway.rules.strictness import loosens
from gateway.rules.timelines import LayerEdit, changed_names, edited, effects_on, in_force, without_loosening

FAULTS_LISTED_MAX = 1_000

Value = TypeVar("Value")

_FREEDOM = {status: rank for rank, status in enumerate(get_args(Status))}


class Account(NamedTuple):
    client: Client
    layer: StoredLayer


class Plan(Struct, frozen=True):
    faults: list[Fault]
    fault_count: int
    # How many clients are `created`, `changed` and `unchanged` once all of it is done.
    totals: dict[str, int]
    batch: Batch
    at_once: Effects
    waiting: Effects
    waiting_edits: bytes


def plan_edits(content: bytes, snapshot: Snapshot, now_ms: int, is_signed_off: bool) -> Plan:
    """`content` is a list of edits as JSON. If any of them loosens, only what tightens is done at once."""
    edits, planner = msgspec.json.decode(content, type=list[ClientEdit]), _Planner(Present(snapshot), now_ms)
    faults = list(planner.faults_in(edits))
    moves = [(edit, planner.account(edit.id), planner.wanted(edit)) for edit in edits]
    effects = [planner.effect(before, after) for _, before, after in moves]
    created, unchanged = sum(before is None for _, before, _ in moves), effects.count(None)
    totals = {"created": created, "changed": len(edits) - created - unchanged, "unchanged": unchanged}
    needs_two = not (is_signed_off or planner.present.single_user)
    must_wait = needs_two and any(each and each.loosens for each in effects)

    rows, waiting, waiting_edits = BatchBuilder(), [], []
    at_once: list[Effect | None] = []
    for (edit, before, after), effect in zip(moves, effects, strict=True):
        if effect is None:
            continue
        if not must_wait or (before and not effect.loosens):
            planner.write(rows, before, after)
            at_once.append(effect)
            continue
        rest = edit
        if before:
            safe, rest = planner.split(before, after, edit)
            if safe != before:
                planner.write(rows, before, safe)
                at_once.append(planner.effect(before, safe))
                effect = planner.effect(safe, planner.edited(safe, rest))
        waiting.append(effect)
        waiting_edits.append(rest)
    done, left = (Effects.of(filter(None, each)) for each in (at_once, waiting))
    listed = faults[:FAULTS_LISTED_MAX]
    return Plan(listed, len(faults), totals, rows.build(), done, left, msgspec.json.encode(waiting_edits))


class _Planner:
    def __init__(self, present: Present, now_ms: int) -> None:
        self.present = present
        self._now_ms = now_ms

    def faults_in(self, edits: list[ClientEdit]) -> Iterator[Fault]:
        by_case = {each.upper(): each for each in self.present.clients}
        by_likeness = {likeness(each): each for each in self.present.clients}
        for edit in edits:
            if edit.group and ("group", edit.group) not in self.present.layers:
                yield Fault(edit.row, "group", "should be a group that has limits. Set those first")
            if edit.id in self.present.clients:
                continue
            if twin := by_case.get(edit.id.upper()):
                yield Fault(edit.row, "client_id", f"{edit.id} differs only by case from the client {twin}")
            elif edit.row and (twin := by_likeness.get(likeness(edit.id))):
                problem = f"{edit.id} differs only by leading zeros from the client {twin}"
                yield Fault(edit.row, "client_id", f"{problem}; if it really is another, create it by itself")

    def account(self, client_id: str) -> Account | None:
        client = self.present.clients.get(client_id)
        return Account(client, self.present.layers.get(("client", client_id), EMPTY)) if client else None

    def wanted(self, edit: ClientEdit) -> Account:
        return self.edited(
            self.account(edit.id) or Account(Client(edit.id, "active", ["equity"]), EMPTY), edit
        )

    def edited(self, account: Account, edit: ClientEdit) -> Account:
        old = account.client
        segments = {*_given(edit.segments, old.segments), *edit.activate}.difference(edit.deactivate)
        client = Client(
            old.id,
            old.status if edit.status is UNSET else edit.status,
            old.segments if segments == set(old.segments) else sorted(segments),
            _given(edit.group, old.limit_group),
            _given(edit.pan_hash, old.pan_hash),
        )
        return Account(client, edited(account.layer, LayerEdit(edit.limits), self._now_ms))

    def split(self, before: Account, after: Account, edit: ClientEdit) -> tuple[Account, ClientEdit]:
        """What can be done at once, and the edit that does the rest.

        While a move between groups waits, the new group's stricter limits stand as the client's own.
        """
        safe = self._without_loosening(before, after)
        if safe.client.limit_group == after.client.limit_group:
            return safe, edit
        below, now_ms = self.present.below_client(safe.client.limit_group), self._now_ms
        moved = [*self.present.below_client(after.client.limit_group), after.layer]
        names = (below[1].names() | moved[1].names()) - {each.limit for each in safe.layer.temporary}
        lent = {}
        for name in sorted(names):
            old, new = in_force([*below, safe.layer], name, now_ms), in_force(moved, name, now_ms)
            if new is not None and loosens(name, new, old):
                lent[name] = new
        layer = without_loosening(below, safe.layer, edited(safe.layer, LayerEdit(lent), now_ms), now_ms)
        returned = {name: after.layer.limits.get(name) for name in lent}
        return Account(safe.client, layer), replace(edit, limits=returned | edit.limits)

    def _without_loosening(self, before: Account, after: Account) -> Account:
        old, new = before.client, after.client
        client = replace(
            old,
            status=old.status if _is_freer(old.status, new.status) else new.status,
            segments=[each for each in old.segments if each in new.segments],
            pan_hash=old.pan_hash or new.pan_hash,
        )
        below = self.present.below_client(old.limit_group)
        layer = without_loosening(below, before.layer, after.layer, self._now_ms)
        moved = Account(replace(client, limit_group=new.limit_group), layer)
        is_looser = any(each.loosens for each in self._limit_effects(before, moved))
        return Account(client, layer) if is_looser else moved

    def effect(self, before: Account | None, after: Account) -> Effect | None:
        """One for the whole client. A new one loosens only if its limits are looser than the firm's."""
        if before == after:
            return None
        baseline = before or Account(Client(after.client.id, "", []), EMPTY)
        of_row = _row_effects(baseline.client, after.client)
        of_limits = self._limit_effects(baseline, after)
        parts = of_row + of_limits
        return Effect(
            f"Client {after.client.id}",
            "; ".join(f"{each.what} {each.before}" for each in parts) if before else "not a client",
            "; ".join(f"{each.what} {each.after}" for each in parts),
            any(each.loosens for each in (parts if before else of_limits)),
        )

    def write(self, rows: BatchBuilder, before: Account | None, after: Account) -> None:
        rows.set_client(before.client if before else None, after.client)
        if after.layer != (before.layer if before else EMPTY):
            key = ("client", after.client.id)
            rows.set_layer(key, self.present.layers.get(key), after.layer)

    def _limit_effects(self, before: Account, after: Account) -> list[Effect]:
        old, new = (
            [*self.present.below_client(each.client.limit_group), each.layer] for each in (before, after)
        )
        names = set(changed_names(before.layer, after.layer))
        if before.client.limit_group != after.client.limit_group:
            names |= old[1].names() | new[1].names()
        return effects_on(sorted(names), old, new, self._now_ms)


def _given(value: Value | UnsetType, otherwise: Value) -> Value:
    return otherwise if value is UNSET else value


def _is_freer(before: str, after: str) -> bool:
    return _FREEDOM.get(after, 0) > _FREEDOM.get(before, 0)


def _row_effects(old: Client, new: Client) -> list[Effect]:
    gains_segment = not set(new.segments) <= set(old.segments)
    candidates = (
        Effect("status", old.status, new.status, _is_freer(old.status, new.status)),
        Effect(
            "segments", ", ".join(old.segments) or "none", ", ".join(new.segments) or "none", gains_segment
        ),
        Effect("group", old.limit_group or "(none)", new.limit_group or "(none)", False),
        # Without its PAN, an account could trade against the others that have it.
        Effect("PAN", _pan_in_words(old), _pan_in_words(new), old.pan_hash is not None),
    )
    return [each for each in candidates if each.before != each.after]


def _pan_in_words(client: Client) -> str:
    return f"with hash {client.pan_hash[:12]}" if client.pan_hash else "none"
