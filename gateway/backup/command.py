"""`pehra restore`: its steps, and its report."""

import asyncio
import logging
import os
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, NoReturn

import structlog

from gateway.backup import restorer
from gateway.backup.envelope import Envelope
from gateway.backup.manifest import BadBackup, Manifest
from gateway.backup.restores import Restore
from gateway.clock import in_ist
from gateway.errors import CannotStart
from gateway.services.folder import default_data_dir
from gateway.settings import read_settings

_KEPT_LOGINS = "Once it starts, the freeze cancels the resting orders in the backup, except protective exits."
_ENDED_LOGINS = (
    "Its broker logins are marked expired, so it cannot touch the orders of an install that still trades. "
    "Store them again, or restore with --keep-broker-logins."
)


class Asked(NamedTuple):
    file: Path
    key_file: str | None
    ask_passphrase: Callable[[], str]
    data_dir: Path | None
    only_check: bool
    keep_broker_logins: bool


class Report(NamedTuple):
    figures: dict[str, object]
    lines: list[str]


def run(asked: Asked, fail: Callable[[str], NoReturn]) -> Report:
    try:
        return _run(asked)
    except (BadBackup, CannotStart) as refusal:
        fail(str(refusal))
    except OSError as error:
        fail(f"Cannot use {error.filename or 'a file'}: {error.strerror}.")


def _run(asked: Asked) -> Report:
    chosen = asked.data_dir or (Path(given) if (given := os.environ.get("PEHRA_DATA_DIR")) else None)
    if chosen and not asked.only_check:
        restorer.require_empty(chosen.expanduser())
    envelope = Envelope(asked.file, asked.key_file, asked.ask_passphrase)
    manifest = restorer.check(envelope)
    report = _about(manifest)
    if asked.only_check:
        return report
    settings = read_settings(data_dir=chosen or default_data_dir(demo=manifest.demo))
    os.umask(0o077)
    # The drivers' own messages quote addresses and rows.
    logging.disable()
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    restore = asyncio.run(
        restorer.restore(envelope, manifest, settings, keep_broker_logins=asked.keep_broker_logins)
    )
    figures = report.figures | restore.model_dump(mode="json") | {"data_dir": str(settings.data_dir)}
    return Report(figures, [*report.lines, *_next_steps(manifest, restore, settings.data_dir)])


def _about(manifest: Manifest) -> Report:
    database_rows = sum(table.rows for table in manifest.tables)
    named = ("backup_id", "install_id", "demo", "version", "database_revision", "journal_rows")
    figures = {name: getattr(manifest, name) for name in named}
    line = (
        f"The backup is whole. It was taken at {in_ist(manifest.taken_at)} IST from "
        f"install {manifest.install_id}, and holds {manifest.journal_rows:,} journal rows, "
        f"{database_rows:,} rows in {len(manifest.tables)} tables, and the keys."
    )
    return Report(
        figures | {"taken_at": manifest.taken_at.isoformat(), "database_rows": database_rows}, [line]
    )


def _next_steps(manifest: Manifest, restore: Restore, data_dir: Path) -> list[str]:
    return [
        f"The install is under a global freeze, {restore.kill_id}. {restore.warning}",
        _KEPT_LOGINS if restore.kept_broker_logins else _ENDED_LOGINS,
        f"Start it with: pehra up {'--demo ' if manifest.demo else ''}--data-dir {shlex.quote(str(data_dir))}",
    ]
