"""Reading and writing checkpoints in PostgreSQL."""

from collections.abc import AsyncIterator, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, func, select, text, update
from sqlalchemy.dialects.postgresql import insert

from audit.checkpoint import ORIGIN, Checkpoint
from audit.instants import from_us, to_us
from audit.record import Mark
from audit.signed import Signed
from gateway.directory.database import Database
from gateway.directory.tables import install
from gateway.proof.tables import checkpoints, progress, spans, writers

# These queries are off the order's path, and the first checkpoint of an old journal is large.
PATIENCE_SECONDS = 30.0
PAGE_CHECKPOINTS = 100
_SIGNING_LOCK = 0x7369676E


def take_turn(connection: Connection) -> None:
    """Until the transaction ends, no other process signs. One that freezes loses its turn."""
    connection.execute(text("SET LOCAL lock_timeout = '8s'"))
    connection.execute(text("SET LOCAL idle_in_transaction_session_timeout = '5s'"))
    # Locking the table itself would need the right to change its rows.
    connection.execute(select(func.pg_advisory_xact_lock(_SIGNING_LOCK)))


def newest_line(connection: Connection) -> bytes | None:
    line = connection.execute(
        select(checkpoints.c.line).order_by(checkpoints.c.number.desc()).limit(1)
    ).scalar()
    return None if line is None else str(line).encode()


def lines_between(connection: Connection, first: int, last: int) -> list[bytes]:
    wanted = select(checkpoints.c.line).where(checkpoints.c.number.between(first, last))
    return [line.encode() for line in connection.execute(wanted.order_by(checkpoints.c.number)).scalars()]


async def pages(database: Database, first: int, last: int) -> AsyncIterator[list[bytes]]:
    for start in range(first, last + 1, PAGE_CHECKPOINTS):
        yield await _page(database, start, min(last, start + PAGE_CHECKPOINTS - 1))


async def _page(database: Database, first: int, last: int) -> list[bytes]:
    return await database.run(lambda connection: lines_between(connection, first, last), PATIENCE_SECONDS)


def store(connection: Connection, signed: Signed[Checkpoint]) -> None:
    said = signed.said
    connection.execute(
        insert(checkpoints).values(
            number=said.number,
            line=signed.line.decode(),
            hands_over=said.next_key != said.key,
            expired_before_us=to_us(said.expired_before) if said.expired_before else 0,
        )
    )
    if not said.spans:
        return
    rows = [
        (span.writer, span.last, said.number, span.size, to_us(span.earliest), to_us(span.latest))
        for span in said.spans
    ]
    connection.execute(insert(spans).values(rows))
    for span in {span.writer: span for span in said.spans}.values():
        head = {"at_us": to_us(span.latest), "seq": span.last, "hash": span.link}
        moving = insert(writers).values(writer=span.writer, **head)
        connection.execute(moving.on_conflict_do_update(index_elements=["writer"], set_=head))


def enrol(connection: Connection, writer: str, at: datetime) -> None:
    """Before its first insert. Records of a writer that is not enrolled are forged."""
    enrolling = insert(writers).values(writer=writer, at_us=to_us(at), seq=0, hash=ORIGIN)
    connection.execute(enrolling.on_conflict_do_nothing())


def close_writer(connection: Connection, writer: str, ends: int) -> None:
    closing = update(writers).where(writers.c.writer == writer)
    connection.execute(closing.values(ends=func.greatest(writers.c.ends, ends)))


def close_writers(connection: Connection, *, but_for: str) -> None:
    """Each at its newest signed record."""
    is_open = writers.c.ends.is_(None) & (writers.c.writer != but_for)
    connection.execute(update(writers).where(is_open).values(ends=writers.c.seq))


def marks_in(rows: Sequence[Row[Any]]) -> list[Mark]:
    return [Mark(from_us(row.at_us), row.writer, row.seq, row.hash) for row in rows]


def lost_before(connection: Connection) -> datetime:
    return from_us(connection.execute(select(install.c.journal_lost_before_ms)).scalar_one() * 1000)


def kept_from(connection: Connection) -> datetime:
    """Earlier records may be gone: staff accepted their loss, or they expired."""
    newest = select(checkpoints.c.expired_before_us).order_by(checkpoints.c.number.desc()).limit(1)
    return max(lost_before(connection), from_us(connection.execute(newest).scalar() or 0))


def position_of(connection: Connection, task: str) -> int:
    return connection.execute(select(progress.c.position).where(progress.c.task == task)).scalar() or 0


def save_position(connection: Connection, task: str, position: int) -> None:
    saving = insert(progress).values(task=task, position=position)
    connection.execute(saving.on_conflict_do_update(index_elements=["task"], set_={"position": position}))
