"""Issues, lists, changes and rotates keys."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace
from sqlalchemy import Connection

from gateway.calendar.times import MINUTE_MS
from gateway.clock import Clock
from gateway.ids import new_id
from gateway.journal.records import Origin
from gateway.keys.clerk import Clerk, Edit, require_person
from gateway.keys.days import key_expiry_ms
from gateway.keys.forms import KeyChange, NewKey, NewServiceKey, Rotation
from gateway.keys.keyring import Keyring
from gateway.keys.rows import Key, new_token
from gateway.keys.tables import api_keys
from gateway.keys.views import IssuedKey, KeyPage, KeyView, view_of
from gateway.refusals import CONFLICT, MALFORMED, NOT_FOUND, ROLE_NOT_PERMITTED, Refused

KEYS_PER_CLIENT_MAX = 20


@dataclass(frozen=True)
class Issuer:
    keyring: Keyring
    clerk: Clerk
    clock: Clock
    default_days: int

    def find(self, origin: Origin, key_id: str) -> Key:
        key = self.keyring.keys.get(key_id)
        if key is None or origin.caller.client_id not in (None, key.client_id):
            raise Refused(NOT_FOUND.because("No key that this token may see has this ID.", "key_id"))
        return key

    def show(self, origin: Origin, key_id: str) -> KeyView:
        return view_of(self.find(origin, key_id), self.keyring, self.clock.now_ms())

    def page(self, origin: Origin, client_id: str | None, after: str, limit: int) -> KeyPage:
        wanted, keys = origin.caller.client_id or client_id, self.keyring.keys.values()
        ids = heapq.nsmallest(
            limit + 1, (key.id for key in keys if key.id > after and wanted in (None, key.client_id))
        )
        items = [self.show(origin, key_id) for key_id in ids[:limit]]
        return KeyPage(items=items, next=items[-1].id if ids[limit:] else None)

    async def issue(self, origin: Origin, client_id: str, asked: NewKey) -> IssuedKey:
        """It is the designated key unless the client has a live one."""
        secret, digest = new_token()
        mandate = (asked.mandate and asked.mandate.stored()) or None
        key = Key(new_id(), digest, "agent", client_id, mandate=mandate, redirect_uris=asked.redirect_uris)
        key, now_ms = self._dated(replace(key, label=asked.label), asked.days), self.clock.now_ms()

        def plan(connection: Connection) -> Edit:
            others = _agents_of(connection, client_id)
            live = [other for other in others if other.is_live(now_ms)]
            if len(live) >= KEYS_PER_CLIENT_MAX:
                message = f"A client can have {KEYS_PER_CLIENT_MAX} live keys. Revoke one first."
                raise Refused(CONFLICT.because(message, len(live), KEYS_PER_CLIENT_MAX))
            return _edit(None, replace(key, designated=not any(other.designated for other in live)), others)

        await self.clerk.change("key_issued", origin, asked.reason, api_keys, plan)
        return await self._handed_out(origin, key.id, secret)

    async def issue_for_service(self, origin: Origin, asked: NewServiceKey) -> IssuedKey:
        _require_admin_in_person(origin)
        secret, digest = new_token()
        key = self._dated(Key(new_id(), digest, asked.role, None, label=asked.label), asked.days)
        await self.clerk.change("key_issued", origin, asked.reason, api_keys, lambda _: _edit(None, key, []))
        return await self._handed_out(origin, key.id, secret)

    async def change(self, origin: Origin, key_id: str, asked: KeyChange) -> KeyView:
        given = asked.model_dump(exclude={"reason"}, exclude_none=True)
        if self.find(origin, key_id).role != "agent" and given.keys() - {"label"}:
            raise Refused(MALFORMED.because("Only an agent's key has more than a `label` to change.", "body"))
        await self._change("key_changed", origin, asked.reason, key_id, lambda key: replace(key, **given))
        return self.show(origin, key_id)

    async def rotate(self, origin: Origin, key_id: str, asked: Rotation) -> IssuedKey:
        """The ID stays, and with it the mandate and any kill. It also renews a key that has expired."""
        secret, digest = new_token()
        now_ms = self.clock.now_ms()
        fresh = self._dated(self.find(origin, key_id), asked.days)

        def rotated(key: Key) -> Key:
            overlaps = asked.overlap_minutes and key.is_live(now_ms)
            ends_ms = now_ms + asked.overlap_minutes * MINUTE_MS
            return replace(
                key,
                token_sha256=digest,
                person="",
                issued_ms=fresh.issued_ms,
                expires_ms=fresh.expires_ms,
                earlier_sha256=key.token_sha256 if overlaps else None,
                earlier_ends_ms=min(ends_ms, key.expires_ms or ends_ms) if overlaps else None,
            )

        await self._change("key_rotated", origin, asked.reason, key_id, rotated)
        return await self._handed_out(origin, key_id, secret)

    async def _change(
        self, kind: str, origin: Origin, reason: str, key_id: str, edit: Callable[[Key], Key]
    ) -> None:
        if self.find(origin, key_id).role != "agent":
            _require_admin_in_person(origin)

        def plan(connection: Connection) -> Edit:
            key = Key.read(connection, api_keys.c.id == key_id).get(key_id)
            if key is None or key.revoked:
                raise Refused(CONFLICT.because("The key has been revoked, which is final. Issue another."))
            return _edit(key, edit(key), _agents_of(connection, key.client_id) if key.client_id else [])

        await self.clerk.change(kind, origin, reason, api_keys, plan)

    def _dated(self, key: Key, days: int | None) -> Key:
        now_ms = self.clock.now_ms()
        return replace(key, issued_ms=now_ms, expires_ms=key_expiry_ms(now_ms, days or self.default_days))

    async def _handed_out(self, origin: Origin, key_id: str, secret: str) -> IssuedKey:
        await self.clerk.let_others_read()
        return IssuedKey(**dict(self.show(origin, key_id)), secret=secret)


def _require_admin_in_person(origin: Origin) -> None:
    """Or a service key could outlive its expiry by making another."""
    if not origin.caller.holds("admin"):
        raise Refused(ROLE_NOT_PERMITTED.because("A service key needs the role admin.", origin.caller.role))
    require_person(origin, "issue or change a service key")


def _agents_of(connection: Connection, client_id: str) -> list[Key]:
    where = api_keys.c.client_id == client_id, api_keys.c.role == "agent"
    return list(Key.read(connection, *where, ~api_keys.c.revoked | api_keys.c.designated).values())


def _edit(before: Key | None, after: Key, others: list[Key]) -> Edit:
    displaced = [each for each in others if after.designated and each.designated and each.id != after.id]
    details = key_record(before, after) | {"displaced": displaced[0].id if displaced else None}
    rows = [*(replace(each, designated=False) for each in displaced), after]
    return Edit([] if after == before else rows, details)


def key_record(before: Key | None, after: Key) -> dict[str, object]:
    return {
        "client_id": after.client_id,
        "subject": {"id": after.id},
        "before": before.without_secrets() if before else None,
        "after": after.without_secrets(),
    }
