"""Copies every table out of one snapshot, and into an empty database, in PostgreSQL's own text format."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import psycopg
from msgspec.structs import replace
from psycopg.sql import SQL, Composed, Identifier
from sqlalchemy import Connection, NullPool, Table, create_engine, inspect, make_url, select, text
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from gateway.backup.manifest import TableCopy
from gateway.directory.migrating import known_revisions as known_revisions
from gateway.directory.migrating import migrate as migrate
from gateway.directory.tables import install, metadata
from gateway.errors import CannotStart, Unavailable
from gateway.proof import tables as proof_tables

LOCK_WAIT_SECONDS = 30

_SEQUENCES = """
SELECT table_name, column_name, pg_get_serial_sequence(quote_ident(table_name), column_name)
FROM information_schema.columns
WHERE table_schema = current_schema() AND (is_identity = 'YES' OR column_default LIKE 'nextval%')
"""


class Snapshot(NamedTuple):
    revision: str
    key_fingerprint: str
    tables: list[TableCopy]
    # The number of each writer's newest signed record.
    signed: dict[str, int]


def todays_tables(*, of_checkpoints: bool) -> list[TableCopy]:
    proofs = {each.name for each in vars(proof_tables).values() if isinstance(each, Table)}
    return [
        TableCopy(str(table.name), [str(column.name) for column in table.c if not column.computed])
        for table in metadata.sorted_tables
        if (table.name in proofs) == of_checkpoints
    ]


@contextmanager
def transaction(url: str, isolation: str = "READ COMMITTED") -> Iterator[Connection]:
    """On a connection of its own, with no time limit but on a wait for a lock."""
    try:
        address = make_url(url).set(drivername="postgresql+psycopg")
    except (ArgumentError, ValueError):
        raise CannotStart("PEHRA_POSTGRES_URL should look like postgresql://user:password@host/db.") from None
    engine = create_engine(
        address, poolclass=NullPool, isolation_level=isolation, connect_args={"connect_timeout": 5}
    )
    try:
        with engine.begin() as connection:
            connection.execute(text(f"SET LOCAL lock_timeout = '{LOCK_WAIT_SECONDS}s'"))
            yield connection
    except (SQLAlchemyError, psycopg.Error) as error:
        # The driver's own text can quote a row or the server's address.
        cause = type(getattr(error, "orig", None) or error).__name__
        raise Unavailable("postgres", f"the database failed ({cause})") from None


def copy_out(url: str, tables: list[TableCopy], folder: Path) -> Snapshot | str:
    """Leaves a file for each table. It runs in another process, so what went wrong is returned."""
    try:
        with transaction(url, "REPEATABLE READ") as connection:
            revision = connection.execute(text("SELECT version_num FROM alembic_version")).scalar_one()
            if revision != known_revisions()[0]:
                return "a newer Pehra has upgraded it, so take the backup through that one"
            signed = connection.execute(select(*proof_tables.writers.c["writer", "seq"]))
            return Snapshot(
                revision,
                connection.execute(select(install.c.key_fingerprint)).scalar_one(),
                [_copy_out(connection, table, folder / table.name) for table in tables],
                {row.writer: row.seq for row in signed},
            )
    except Unavailable as failure:
        return failure.detail
    except OSError as error:
        return f"its copy could not be kept in the data folder ({error.strerror})"


def is_empty(connection: Connection) -> bool:
    return not inspect(connection).get_table_names()


@contextmanager
def loading(connection: Connection) -> Iterator[None]:
    """Rows that migrations or triggers would add are in the copy already."""
    cursor = _cursor(connection)
    names = [Identifier(name) for name in inspect(connection).get_table_names() if name != "alembic_version"]
    for name in names:
        cursor.execute(SQL("ALTER TABLE {} DISABLE TRIGGER USER").format(name))
    cursor.execute(SQL("TRUNCATE {}").format(SQL(", ").join(names)))
    yield
    for name in names:
        cursor.execute(SQL("ALTER TABLE {} ENABLE TRIGGER USER").format(name))
    for table, column, sequence in cursor.execute(_SEQUENCES).fetchall():
        advancing = SQL("SELECT setval(%s, max({})) FROM {}").format(Identifier(column), Identifier(table))
        cursor.execute(advancing, [sequence])


def copy_in(connection: Connection, table: TableCopy, pieces: Iterable[bytes]) -> None:
    with _cursor(connection).copy(_copy(table, "FROM STDIN")) as copy:
        for piece in pieces:
            copy.write(piece)


def _copy_out(connection: Connection, table: TableCopy, path: Path) -> TableCopy:
    cursor = _cursor(connection)
    with path.open("wb") as file, cursor.copy(_copy(table, "TO STDOUT")) as copy:
        file.writelines(copy)
    return replace(table, rows=cursor.rowcount)


def _copy(table: TableCopy, direction: str) -> Composed:
    columns = SQL(", ").join(map(Identifier, table.columns))
    return SQL("COPY {} ({}) {} (ENCODING 'UTF8')").format(Identifier(table.name), columns, SQL(direction))


def _cursor(connection: Connection) -> psycopg.Cursor[Any]:
    return connection.connection.cursor()  # type: ignore[return-value]
