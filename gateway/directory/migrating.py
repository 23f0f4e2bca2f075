"""Brings a database to a revision. Alembic is large and slow to import, so it is loaded only if there is work."""

from pathlib import Path

from sqlalchemy import Connection, func, select, text

from gateway.errors import CannotStart

_SCRIPTS = Path(__file__).with_name("migrations")


def known_revisions() -> list[str]:
    """Newest first. Each script's name starts with its revision."""
    names = (path.name[1:].partition("_")[0] for path in _SCRIPTS.glob("versions/v*.py"))
    return sorted(names, key=int, reverse=True)


def is_current(connection: Connection) -> bool:
    if connection.scalar(select(func.to_regclass("alembic_version"))) is None:
        return False
    return connection.scalars(text("SELECT version_num FROM alembic_version")).all() == known_revisions()[:1]


def migrate(connection: Connection, revision: str = "head") -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_SCRIPTS).replace("%", "%%"))
    try:
        command.upgrade(config, revision)
    except CommandError:
        raise CannotStart(
            "The database was written by a newer Pehra. Run that version or a later one."
        ) from None
