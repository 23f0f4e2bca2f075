"""Held requests in PostgreSQL. Every change names the version that it was worked out from."""

import asyncio
import re
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from audit.record import without_tokens
from gateway.approvals.held import ApprovalState, HeldOrder
from gateway.approvals.refusals import QUEUE_FULL
from gateway.approvals.tables import approvals
from gateway.clock import Clock
from gateway.directory.database import Database
from gateway.errors import Unavailable
from gateway.live.claims import Hold
from gateway.refusals import Refused

WAITING_PER_KEY_MAX = 20
WAITING_PER_CLIENT_MAX = 50
ROWS_MAX = 1_000
# The other connections stay free for the poll on which every order depends.
CONNECTIONS = 2
TURN_SECONDS_MAX = 2.0
HOLDS_SECONDS_MAX = 20.0

Value = TypeVar("Value")
_ID = re.compile(r"[0-9a-f]{32}")
_UNFINISHED = approvals.c.due_ms.is_not(None)
_WAITING = _UNFINISHED & (approvals.c.state == "waiting")
_decode = msgspec.json.Decoder(HeldOrder).decode
_decode_hold = msgspec.json.Decoder(Hold).decode


class Queue:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self._turns = asyncio.Semaphore(CONNECTIONS)

    async def waiting(self) -> list[HeldOrder]:
        """Those that can still be approved, newest first, up to `ROWS_MAX`."""
        return await self._read(_WAITING, approvals.c.due_ms > self._clock.now_ms())

    async def due(self) -> list[HeldOrder]:
        return await self._read(_UNFINISHED, approvals.c.due_ms <= self._clock.now_ms())

    async def get(self, approval_id: str) -> HeldOrder | None:
        found = await self._read(approvals.c.id == approval_id) if _ID.fullmatch(approval_id) else []
        return found[0] if found else None

    async def of_order(self, order_id: str) -> list[HeldOrder]:
        """Its placing and its modifies, newest first."""
        return await self._read(approvals.c.order_id == order_id) if _ID.fullmatch(order_id) else []

    async def unsent_since(self, client_id: str, since_ms: int) -> list[HeldOrder]:
        recent = (approvals.c.held_at_ms >= since_ms) | _UNFINISHED
        return await self._read(approvals.c.client_id == client_id, approvals.c.state != "sent", recent)

    async def page(
        self, client_id: str | None, state: ApprovalState | None, before: str | None, size: int
    ) -> list[HeldOrder]:
        conditions = [_WAITING if state == "waiting" else approvals.c.state == state] if state else []
        if client_id:
            conditions.append(approvals.c.client_id == client_id)
        if before:
            conditions.append(approvals.c.id < before)
        return await self._read(*conditions, size=size)

    async def holds_since(self, since_ms: int) -> list[Hold]:
        """For one key, the last stands. A rebuild asks for these, so it does not wait for a turn."""
        recent = approvals.c.held_at_ms > since_ms
        holds = select(approvals.c.hold).where(recent).order_by(approvals.c.id)
        withdrawn = select(approvals.c.body).where(recent, approvals.c.state == "withdrawn")

        def read(db: Connection) -> list[Hold]:
            cancels = filter(None, (_decoded(_decode, text).cancel for text in db.scalars(withdrawn)))
            return [*cancels, *(_decoded(_decode_hold, text) for text in db.scalars(holds))]

        return await self._database.run(read, HOLDS_SECONDS_MAX)

    async def require_room(self, held: HeldOrder) -> None:
        await self._run(lambda db: _require_room(db, held))

    async def add(self, held: HeldOrder) -> None:
        def write(db: Connection) -> None:
            db.execute(select(func.pg_advisory_xact_lock(func.hashtext(f"approvals {held.client_id}"))))
            _require_room(db, held)
            fixed = {"client_id": held.client_id, "order_id": held.order_id, "held_at_ms": held.held_at_ms}
            db.execute(
                insert(approvals).values(
                    id=held.id,
                    key_id=held.origin.caller.key_id,
                    hold=_text(held.hold),
                    **fixed | _changeable(held),
                )
            )

        await self._run(write)

    async def change(self, held: HeldOrder, **changes: Any) -> HeldOrder | None:
        """None if someone else has changed it since it was read."""
        after = replace(held, version=held.version + 1, **changes)
        statement = update(approvals).where(_unchanged(held)).values(_changeable(after))
        return after if await self._run(lambda db: db.execute(statement).rowcount) else None

    async def discard(self, held: HeldOrder) -> None:
        """For one whose sender is being told that it was not taken."""
        await self._run(lambda db: db.execute(delete(approvals).where(_unchanged(held))))

    async def _read(self, *conditions: ColumnElement[bool], size: int = ROWS_MAX) -> list[HeldOrder]:
        query = select(approvals.c.body).where(*conditions).order_by(approvals.c.id.desc()).limit(size)
        return await self._run(lambda db: [_decoded(_decode, text) for text in db.scalars(query)])

    async def _run(self, work: Callable[[Connection], Value]) -> Value:
        try:
            async with asyncio.timeout(TURN_SECONDS_MAX):
                await self._turns.acquire()
        except TimeoutError:
            raise Unavailable("postgres", "the queue of approvals is busy") from None
        try:
            return await self._database.run(work)
        finally:
            self._turns.release()


def _require_room(db: Connection, held: HeldOrder) -> None:
    keys = db.scalars(
        select(approvals.c.key_id).where(_WAITING, approvals.c.client_id == held.client_id)
    ).all()
    for whose, count, most in (
        ("key", keys.count(held.origin.caller.key_id), WAITING_PER_KEY_MAX),
        ("client", len(keys), WAITING_PER_CLIENT_MAX),
    ):
        if count >= most:
            message = f"This {whose} already has {count} requests waiting for approval."
            raise Refused(QUEUE_FULL.because(message, count, most))


def _unchanged(held: HeldOrder) -> ColumnElement[bool]:
    return (approvals.c.id == held.id) & (approvals.c.version == held.version)


def _changeable(held: HeldOrder) -> dict[str, object]:
    return {"state": held.state, "due_ms": held.due_ms, "version": held.version, "body": _text(held)}


def _text(value: object) -> str:
    return without_tokens(msgspec.json.encode(value)).decode()


def _decoded(decode: Callable[[bytes], Value], text: str) -> Value:
    try:
        return decode(text.encode())
    except msgspec.DecodeError:
        raise Unavailable("postgres", "a held order could not be read") from None
