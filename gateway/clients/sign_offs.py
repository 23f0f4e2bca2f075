"""The second person. A change that loosens waits here until someone else agrees to exactly what it does.

A kind of change joins with `register`, and calls `ask` in place of acting unless the install is single-user.
Its `CarryOut` works out the effects afresh, gives them to `Consent.require`, and passes the consent to the registrar.
"""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import TypeAlias

from sqlalchemy import Connection, select

from gateway.clients import sign_off_store as store
from gateway.clients.claims import claimed
from gateway.clients.sign_off_store import SignOff, State
from gateway.directory import tables
from gateway.ids import new_id
from gateway.journal.records import Origin
from gateway.refusals import (
    CONFLICT,
    NOT_FOUND,
    ROLE_NOT_PERMITTED,
    SECOND_PERSON_NEEDED,
    TOO_MANY_TRIES,
    Refused,
)
from gateway.rules.consent import EFFECTS_SHOWN_MAX, Consent, Effect, Effects, Stale, digest_of_change
from gateway.rules.registrar import CHANGE_SECONDS_MAX, Registrar, Values
from gateway.staff.sponsors import require_two_people

WAITING_MAX = 1_000
CLAIM_SECONDS = 60
SUMMARY_CHARACTERS_MAX = 300

# Given the second person, makes the change and returns the answer that it would have had at once.
CarryOut: TypeAlias = Callable[[Origin, Consent], Awaitable[Values]]


@dataclass(frozen=True)
class Proposed:
    kind: str
    summary: str
    # All that carrying it out needs. It must hold no secret.
    content: bytes
    effects: Effects
    # The part of the request that loosened nothing, and is in force already.
    applied: Effects = field(default_factory=lambda: Effects.of(()))
    pointless_after_ms: int | None = None


@dataclass(frozen=True)
class SignOffs:
    registrar: Registrar
    life_ms: int
    _kinds: dict[str, CarryOut] = field(default_factory=dict)

    def register(self, kind: str, carry_out: CarryOut) -> None:
        self._kinds[kind] = carry_out

    async def are_needed(self) -> bool:
        """From the database, since this process's copy may be a moment behind."""
        reading = select(tables.install.c.single_user)
        return not await self.registrar.database.run(lambda db: db.execute(reading).scalar())

    async def ask(self, origin: Origin, reason: str, proposed: Proposed) -> Values:
        """Asking again for a change that is waiting gives the same sign-off, so none is left over for later."""
        if not origin.caller.person:
            done = " The part that loosens nothing is in force." if proposed.applied.count else ""
            message = f"This needs two people, and a key is not a person. Sign in and ask again.{done}"
            raise Refused(SECOND_PERSON_NEEDED.because(message))
        now_ms, digest = self._now_ms(), digest_of_change(proposed.content, proposed.effects)
        async with self.registrar.turn:
            sign_off = await self.registrar.database.run(
                lambda connection: store.find_waiting(connection, proposed.kind, digest, now_ms)
            ) or await self._add(origin, reason, proposed, digest)
        return {
            "status": "awaiting_sign_off",
            "sign_off": sign_off.shown(now_ms) | {"effects": proposed.effects.shown()},
            "applied": proposed.applied.shown(),
        }

    async def page(self, state: State | None, after: str | None, size: int) -> Values:
        now_ms = self._now_ms()
        found = await self.registrar.database.run(lambda db: store.page(db, state, after, size + 1, now_ms))
        items = [each.shown(now_ms) for each in found[:size]]
        return {"items": items, "next": found[size - 1].id if len(found) > size else None}

    async def read(self, sign_off_id: str, offset: int = 0, size: int = EFFECTS_SHOWN_MAX) -> Values:
        sign_off = await self._find(sign_off_id)
        effects = await self.registrar.database.run(
            lambda connection: store.effects_of(connection, sign_off_id, offset, size), CHANGE_SECONDS_MAX
        )
        return sign_off.shown(self._now_ms()) | {"effects": effects}

    async def approve(self, origin: Origin, sign_off_id: str, reason: str) -> Values:
        async with self._deciding(sign_off_id) as sign_off:
            _require_second_person(origin, sign_off)
            await self.registrar.database.run(
                lambda connection: require_two_people(connection, origin.caller.person, sign_off.asked_by)
            )
            consent = await self._consent(origin, sign_off, reason)
            try:
                result = await self._kinds[sign_off.kind](origin, consent)
            except Stale:
                await self._end(origin, sign_off, "stale", reason)
                message = "What this would change has itself changed since it was asked for. Ask again."
                raise Refused(CONFLICT.because(message, "stale")) from None
        return await self.read(sign_off_id) | {"result": result}

    async def refuse(self, origin: Origin, sign_off_id: str, reason: str) -> Values:
        async with self._deciding(sign_off_id) as sign_off:
            _require_second_person(origin, sign_off)
            await self._end(origin, sign_off, "refused", reason)
        return await self.read(sign_off_id)

    async def withdraw(self, origin: Origin, sign_off_id: str, reason: str) -> Values:
        async with self._deciding(sign_off_id) as sign_off:
            if not _is_asker(origin, sign_off):
                message = (
                    f"Only {sign_off.asked_by}, who asked for it, can withdraw it. Others can refuse it."
                )
                raise Refused(ROLE_NOT_PERMITTED.because(message))
            await self._end(origin, sign_off, "withdrawn", reason)
        return await self.read(sign_off_id)

    async def _add(self, origin: Origin, reason: str, proposed: Proposed, digest: str) -> SignOff:
        now_ms = self._now_ms()
        if await self.registrar.database.run(lambda db: store.count_waiting(db, now_ms)) >= WAITING_MAX:
            message = f"{WAITING_MAX} changes are waiting already. Settle some, and ask again."
            raise Refused(TOO_MANY_TRIES.because(message, limit=WAITING_MAX))
        summary = proposed.summary
        if len(summary) > SUMMARY_CHARACTERS_MAX:
            summary = summary[:SUMMARY_CHARACTERS_MAX] + "..."
        expires_ms = min(now_ms + self.life_ms, proposed.pointless_after_ms or now_ms + self.life_ms)
        asked = origin.caller.person, now_ms, expires_ms
        sign_off = SignOff(
            new_id(), proposed.kind, summary, reason, *asked, "pending", digest, proposed.effects.count
        )
        await self.registrar.apply(
            "sign_off_asked",
            origin,
            reason,
            lambda connection: store.add(connection, sign_off, proposed.content, proposed.effects),
            sign_off=_for_journal(sign_off),
            expires_ms=expires_ms,
        )
        return sign_off

    @asynccontextmanager
    async def _deciding(self, sign_off_id: str) -> AsyncIterator[SignOff]:
        """The claim keeps the loser of a race out of the journal. `_close` is what makes a sign-off work once."""
        registrar = self.registrar
        async with claimed(registrar.database, registrar.clock, sign_off_id, CLAIM_SECONDS) as is_ours:
            sign_off = await self._find(sign_off_id)
            if (state := sign_off.state_at(self._now_ms())) != "pending":
                raise Refused(CONFLICT.because(f"This sign-off is no longer waiting: it is {state}.", state))
            if not is_ours:
                raise Refused(CONFLICT.because("Someone else is deciding this sign-off at this moment."))
            yield sign_off

    async def _consent(self, origin: Origin, sign_off: SignOff, reason: str) -> Consent:
        content = await self.registrar.database.run(
            lambda connection: store.content_of(connection, sign_off.id), CHANGE_SECONDS_MAX
        )
        return Consent(
            content,
            sign_off.reason,
            _for_journal(sign_off) | {"approved_by": origin.caller.person, "approved_because": reason},
            lambda connection: self._close(connection, origin, sign_off, "approved", reason),
            sign_off.digest,
        )

    async def _end(self, origin: Origin, sign_off: SignOff, state: State, reason: str) -> None:
        await self.registrar.apply(
            "sign_off_ended",
            origin,
            reason,
            lambda connection: self._close(connection, origin, sign_off, state, reason),
            sign_off=_for_journal(sign_off),
            state=state,
        )

    def _close(
        self, connection: Connection, origin: Origin, sign_off: SignOff, state: State, why: str
    ) -> None:
        if not store.close(connection, sign_off.id, state, origin.caller.person, why, self._now_ms()):
            raise Refused(CONFLICT.because("This sign-off is no longer waiting."))

    async def _find(self, sign_off_id: str) -> SignOff:
        sign_off = await self.registrar.database.run(lambda connection: store.find(connection, sign_off_id))
        if sign_off is None:
            raise Refused(NOT_FOUND.because("No sign-off has this ID."))
        return sign_off

    def _now_ms(self) -> int:
        return self.registrar.clock.now_ms()


def in_one_line(subject: str, effects: list[Effect]) -> str:
    return f"{subject}: " + "; ".join(f"{each.what} from {each.before} to {each.after}" for each in effects)


def _is_asker(origin: Origin, sign_off: SignOff) -> bool:
    return origin.caller.person.casefold() == sign_off.asked_by.casefold()


def _require_second_person(origin: Origin, sign_off: SignOff) -> None:
    if "risk" not in (origin.caller.role, *origin.caller.also):
        raise Refused(ROLE_NOT_PERMITTED.because("This needs the role risk.", origin.caller.role))
    if not origin.caller.person:
        raise Refused(SECOND_PERSON_NEEDED.because("A key is not a person. Sign in to decide this."))
    if _is_asker(origin, sign_off):
        message = "You asked for this change, so someone else must decide it. You can withdraw it."
        raise Refused(SECOND_PERSON_NEEDED.because(message))


def _for_journal(sign_off: SignOff) -> dict[str, object]:
    return {name: getattr(sign_off, name) for name in ("id", "kind", "summary", "asked_by", "digest")}
