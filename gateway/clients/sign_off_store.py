"""Sign-offs in the database."""

from typing import Literal, TypeAlias

import msgspec
from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, Text, cast, func, insert, literal, select, text, update
from sqlalchemy.dialects.postgresql import JSONB

from gateway.clients.tables import sign_off_contents, sign_offs
from gateway.clock import from_ms
from gateway.rules.consent import Effects

State: TypeAlias = Literal["pending", "approved", "refused", "withdrawn", "stale", "expired"]

_SOME_EFFECTS = text(
    "SELECT jsonb_path_query_array(effects, '$[$first to $last]', "
    "jsonb_build_object('first', CAST(:first AS integer), 'last', CAST(:last AS integer))) "
    "FROM sign_off_contents WHERE id = :id"
)


class SignOff(Struct, frozen=True):
    id: str
    kind: str
    summary: str
    reason: str
    asked_by: str
    asked_at_ms: int
    expires_ms: int
    state: State
    digest: str
    effects_count: int
    decided_by: str | None = None
    decided_at_ms: int | None = None
    decided_reason: str | None = None

    def state_at(self, now_ms: int) -> State:
        return "expired" if self.state == "pending" and now_ms >= self.expires_ms else self.state

    def shown(self, now_ms: int) -> dict[str, object]:
        fields = msgspec.structs.asdict(self)
        times = {"asked_at": "asked_at_ms", "expires_at": "expires_ms", "decided_at": "decided_at_ms"}
        for name, stored in times.items():
            at_ms = fields.pop(stored)
            fields[name] = at_ms and from_ms(at_ms)
        return fields | {"state": self.state_at(now_ms)}


def add(connection: Connection, sign_off: SignOff, content: bytes, effects: Effects) -> None:
    connection.execute(insert(sign_offs).values(msgspec.structs.asdict(sign_off)))
    as_json = cast(literal(effects.json.decode(), Text), JSONB)
    connection.execute(insert(sign_off_contents).values(id=sign_off.id, content=content, effects=as_json))


def find(connection: Connection, sign_off_id: str) -> SignOff | None:
    return next(iter(_newest(connection, 1, sign_offs.c.id == sign_off_id)), None)


def find_waiting(connection: Connection, kind: str, digest: str, now_ms: int) -> SignOff | None:
    same = sign_offs.c.kind == kind, sign_offs.c.digest == digest
    return next(iter(_newest(connection, 1, _in_state("pending", now_ms), *same)), None)


def count_waiting(connection: Connection, now_ms: int) -> int:
    return connection.execute(select(func.count()).where(_in_state("pending", now_ms))).scalar_one()


def page(
    connection: Connection, state: State | None, after: str | None, size: int, now_ms: int
) -> list[SignOff]:
    conditions = [_in_state(state, now_ms)] if state else []
    return _newest(connection, size, *conditions, *([sign_offs.c.id < after] if after else []))


def content_of(connection: Connection, sign_off_id: str) -> bytes:
    reading = select(sign_off_contents.c.content).where(sign_off_contents.c.id == sign_off_id)
    return bytes(connection.execute(reading).scalar_one())


def effects_of(connection: Connection, sign_off_id: str, offset: int, size: int) -> list[object]:
    wanted = {"id": sign_off_id, "first": offset, "last": offset + size - 1}
    return list(connection.execute(_SOME_EFFECTS, wanted).scalar_one())


def close(connection: Connection, sign_off_id: str, state: State, by: str, reason: str, now_ms: int) -> bool:
    """False if it was no longer waiting."""
    closing = (
        update(sign_offs)
        .where(sign_offs.c.id == sign_off_id, _in_state("pending", now_ms))
        .values(state=state, decided_by=by, decided_at_ms=now_ms, decided_reason=reason)
    )
    return connection.execute(closing).rowcount == 1


def end_all_asked_by(connection: Connection, name: str, now_ms: int) -> None:
    ending = update(sign_offs).where(sign_offs.c.asked_by == name, _in_state("pending", now_ms))
    why = f"{name} was disabled or reset, or lost a role."
    connection.execute(
        ending.values(state="stale", decided_by="Pehra", decided_at_ms=now_ms, decided_reason=why)
    )


def _in_state(state: State, now_ms: int) -> ColumnElement[bool]:
    if state not in ("pending", "expired"):
        return sign_offs.c.state == state
    is_live = sign_offs.c.expires_ms > now_ms
    return (sign_offs.c.state == "pending") & (is_live if state == "pending" else ~is_live)


def _newest(connection: Connection, size: int, *conditions: ColumnElement[bool]) -> list[SignOff]:
    reading = select(sign_offs).where(*conditions).order_by(sign_offs.c.id.desc()).limit(size)
    return [SignOff(**row._asdict()) for row in connection.execute(reading)]
