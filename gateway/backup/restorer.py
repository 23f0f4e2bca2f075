"""Restores a backup into empty stores, with no gateway running."""

import asyncio
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import AsyncExitStack, closing, contextmanager, suppress
from importlib.metadata import version
from itertools import groupby
from pathlib import Path

from audit.query import JournalReader
from audit.store import WRITER_SETTINGS, Connection
from gateway.backup import database_copy, reader
from gateway.backup.envelope import Envelope
from gateway.backup.freeze import Freeze
from gateway.backup.manifest import (
    DATABASE,
    DEMO_BROKER,
    DEMO_BROKER_LOG,
    JOURNAL,
    SECRET,
    BadBackup,
    Manifest,
)
from gateway.backup.old_state import disown_state_before
from gateway.backup.reader import Part
from gateway.backup.restores import Restore
from gateway.clock import Clock
from gateway.directory.install import hold_start_up_lock
from gateway.directory.vault import KEY_FILE
from gateway.errors import CannotStart, Unavailable
from gateway.journal.access import needing_journal
from gateway.operations.journal_address import check_journal_settings, journal_url_for
from gateway.services import stores
from gateway.services.folder import LOCK_NAME, UNFINISHED_RESTORE_NAME, DataFolder
from gateway.services.programs import ensure_programs
from gateway.services.supervisor import Supervisor
from gateway.settings import Settings, revealed

INSERT_BYTES = 16 << 20
INSERT_SECONDS_MAX = 300

_NEVER_OVERWRITES = "A restore never overwrites data"
# A volume of its own has this from the start.
_HARMLESS = {"lost+found"}
_MADE_ON_ENTRY = {LOCK_NAME, "logs", "tmp", "sockets.path"}


def check(envelope: Envelope) -> Manifest:
    manifest = reader.check(envelope)
    if manifest.database_revision not in database_copy.known_revisions():
        raise BadBackup("The backup was made by a newer Pehra. Restore it with that version or a later one.")
    return manifest


def require_empty(data_dir: Path, but_for: Iterable[str] = ()) -> None:
    with suppress(FileNotFoundError):
        if found := sorted({entry.name for entry in data_dir.iterdir()} - {*_HARMLESS, *but_for}):
            raise CannotStart(
                f"{data_dir} already holds {found[0]!r}. {_NEVER_OVERWRITES}: choose a new folder."
            )


async def restore(
    envelope: Envelope, manifest: Manifest, settings: Settings, *, keep_broker_logins: bool
) -> Restore:
    """`manifest` comes from `check`, so nothing is written for a backup that is not whole."""
    check_journal_settings(settings)
    with _unfinished_folder(settings.data_dir) as folder:
        os.environ["TMPDIR"] = tempfile.tempdir = str(folder.tmp)
        async with AsyncExitStack() as held:
            postgres_url = revealed(settings.postgres_url) or await _start_postgres(held, settings, folder)
            journal_url = journal_url_for(settings, folder)
            journal = Connection(journal_url, WRITER_SETTINGS, INSERT_SECONDS_MAX)
            held.push_async_callback(journal.close)
            work = _Restoring(manifest, settings, folder, postgres_url, journal, keep_broker_logins)
            try:
                with needing_journal(), closing(reader.parts_of(envelope)) as parts:
                    return await work.run(parts)
            except Unavailable as failure:
                raise CannotStart(
                    f"Cannot restore to {failure.part}: {failure.detail}.{work.remains}"
                ) from None


class _Restoring:
    """The database is committed last. Until then a gateway finds records and no install, and will not start."""

    def __init__(
        self,
        manifest: Manifest,
        settings: Settings,
        folder: DataFolder,
        postgres_url: str,
        journal: Connection,
        keep_broker_logins: bool,
    ) -> None:
        self.remains = ""
        self._manifest = manifest
        self._settings = settings
        self._folder = folder
        self._postgres_url = postgres_url
        self._journal = journal
        self._keep_broker_logins = keep_broker_logins

    async def run(self, parts: Iterator[Part]) -> Restore:
        await self._require_empty_stores()
        groups = groupby(parts, lambda part: part.name)
        for name, pieces in groups:
            if name == SECRET:
                self._keep_secret(next(pieces).content.decode())
            elif name == JOURNAL:
                await self._fill_journal(pieces)
            elif name == DEMO_BROKER:
                self._keep_demo_broker(pieces)
            elif name.startswith(DATABASE):
                self._keep_table(name, pieces)
        now, keep = Clock().now(), self._keep_broker_logins
        freeze = Freeze(self._manifest, version("pehra"), now, keep_broker_logins=keep)
        await self._journal.insert(freeze.journal_rows)
        self._fill_database(freeze)
        return freeze.restore

    async def _require_empty_stores(self) -> None:
        with database_copy.transaction(self._postgres_url) as connection:
            if not database_copy.is_empty(connection):
                raise CannotStart(f"The database already has tables. {_NEVER_OVERWRITES}: give an empty one.")
        if await JournalReader(self._journal).has_records():
            raise CannotStart(
                f"The journal already has records. {_NEVER_OVERWRITES}: give an empty database."
            )
        if redis_url := revealed(self._settings.redis_url):
            disown_state_before(redis_url, self._manifest.install_id, Clock().now_ms())

    def _keep_secret(self, secret: str) -> None:
        given = revealed(self._settings.secret_key)
        if given is None:
            self._folder.write_private(KEY_FILE, secret)
        elif given != secret:
            raise CannotStart("PEHRA_SECRET_KEY is not the backup's key. Unset it, and the backup's is used.")

    async def _fill_journal(self, pages: Iterable[Part]) -> None:
        await self._journal.create_table()
        if self._settings.clickhouse_url:
            self.remains = " Drop the table pehra_journal, which is incomplete, before trying again."
        rows = bytearray()
        for page in pages:
            rows += page.content
            if len(rows) >= INSERT_BYTES:
                await self._journal.insert(bytes(rows))
                rows.clear()
        if rows:
            await self._journal.insert(bytes(rows))

    def _keep_demo_broker(self, pieces: Iterable[Part]) -> None:
        log = self._folder.path / DEMO_BROKER_LOG
        log.parent.mkdir(mode=0o700)
        with log.open("wb") as file:
            file.writelines(piece.content for piece in pieces)

    def _keep_table(self, name: str, pieces: Iterable[Part]) -> None:
        with self._table_file(name).open("wb") as file:
            file.writelines(piece.content for piece in pieces)

    def _table_file(self, part_name: str) -> Path:
        return self._folder.tmp / part_name.encode().hex()

    def _fill_database(self, freeze: Freeze) -> None:
        with database_copy.transaction(self._postgres_url) as connection:
            hold_start_up_lock(connection)
            if not database_copy.is_empty(connection):
                raise Unavailable("postgres", "something else has added tables to it meanwhile")
            database_copy.migrate(connection, self._manifest.database_revision)
            with database_copy.loading(connection):
                for table in (each for each in self._manifest.tables if each.rows):
                    copy = self._table_file(f"{DATABASE}/{table.name}")
                    with copy.open("rb") as rows:
                        database_copy.copy_in(connection, table, rows)
                    copy.unlink()
            database_copy.migrate(connection, "head")
            freeze.store(connection)


@contextmanager
def _unfinished_folder(data_dir: Path) -> Iterator[DataFolder]:
    """A failure empties the folder. After a crash its mark stays, and no gateway starts on it."""
    folder = DataFolder(data_dir)
    require_empty(folder.path)
    with folder:
        # Again under the lock, since all that is in the folder is removed on a failure.
        require_empty(folder.path, _MADE_ON_ENTRY)
        try:
            folder.write_private(UNFINISHED_RESTORE_NAME, "")
            yield folder
        except BaseException:
            made = (entry for entry in folder.path.iterdir() if entry.name not in _HARMLESS)
            for entry in sorted(made, key=lambda entry: entry.name == UNFINISHED_RESTORE_NAME):
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
            raise
        (folder.path / UNFINISHED_RESTORE_NAME).unlink()


async def _start_postgres(held: AsyncExitStack, settings: Settings, folder: DataFolder) -> str:
    programs = await asyncio.to_thread(ensure_programs, settings.cache_dir)
    supervisor = await held.enter_async_context(Supervisor(folder))
    await supervisor.start(stores.postgres(programs, folder))
    return stores.postgres_url(folder)
