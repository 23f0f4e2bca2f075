"""Takes a backup beside live trading."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio
import msgspec

from audit.store import Connection
from gateway.alerts.conditions import note
from gateway.alerts.notices import Notice
from gateway.backup import database_copy, journal_copy, locks
from gateway.backup.manifest import (
    DATABASE,
    DEMO_BROKER,
    DEMO_BROKER_LOG,
    END,
    FORMAT,
    JOURNAL,
    MANIFEST,
    SECRET,
    Manifest,
)
from gateway.backup.packer import Packer
from gateway.errors import Unavailable
from gateway.ids import new_id
from gateway.journal.access import needing_journal
from gateway.journal.records import Origin, staff_entry
from gateway.offload import offload
from gateway.proof.checkpoints import Unsound
from gateway.refusals import CONFLICT, Refused
from gateway.wiring.core import Core

PIECE_BYTES = 4 << 20


@dataclass(frozen=True)
class Taker:
    core: Core
    connection: Connection
    sign_checkpoint: Callable[[], Awaitable[object]]
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    @asynccontextmanager
    async def taking(
        self, origin: Origin, reason: str, recipients: Sequence[str], locked_key: str | None
    ) -> AsyncIterator[AsyncIterator[bytes]]:
        """Gives the file's bytes. Whatever can be refused is refused before the first of them."""
        if self._turn.locked():
            raise Refused(CONFLICT.because("This process is taking a backup already."))
        async with self._turn, AsyncExitStack() as held:
            backup_id = new_id()
            await self._record(origin, reason, backup_id, recipients)
            folder = Path(held.enter_context(TemporaryDirectory(prefix="backup-")))
            manifest = await self._snapshot(backup_id, folder)
            packer = Packer(recipients, manifest.taken_at.timestamp())
            held.push_async_callback(asyncio.to_thread, packer.abandon)

            async def pieces() -> AsyncGenerator[bytes]:
                yield locks.first_line(locked_key.encode()) if locked_key else b""
                async for name, content in self._parts(manifest, folder):
                    yield await asyncio.to_thread(packer.add, name, content)
                yield await asyncio.to_thread(packer.finish)
                done = {"backup_id": backup_id, "journal_rows": manifest.journal_rows}
                self.core.journal.append(
                    staff_entry("backup_finished", self.core.clock.now(), origin, reason, **done)
                )

            yield await held.enter_async_context(aclosing(pieces()))

    async def _record(self, origin: Origin, reason: str, backup_id: str, recipients: Sequence[str]) -> None:
        """A backup holds the install's secrets, so none leaves unrecorded or untold."""
        notice = Notice(backup_id, f"{origin.caller.key_id} began a backup from {origin.address}. {reason}")
        now_ms = self.core.clock.now_ms()
        await self.core.registrar.apply(
            "backup_started",
            origin,
            reason,
            lambda connection: note(connection, "backup_taken", [notice], now_ms),
            backup_id=backup_id,
            recipients=list(recipients),
        )

    async def _snapshot(self, backup_id: str, folder: Path) -> Manifest:
        """A checkpoint follows the tables, so it covers each mark in them and the record of each change."""
        core, taken_at = self.core, self.core.clock.now()
        most = await self._copy_tables(folder, of_checkpoints=False)
        with needing_journal():
            heads = await journal_copy.read_heads(self.connection)
            # An install whose checkpoints were tampered with needs its copy all the more.
            with suppress(Unsound):
                await self.sign_checkpoint()
            proofs = await self._copy_tables(folder, of_checkpoints=True)
            heads = await journal_copy.advanced(self.connection, heads, proofs.signed)
        about = core.install_id, core.around.seed is not None, version("pehra"), core.policy.pack.revision
        return Manifest(
            FORMAT, backup_id, *about, taken_at, most.revision, most.tables + proofs.tables, heads
        )

    async def _copy_tables(self, folder: Path, *, of_checkpoints: bool) -> database_copy.Snapshot:
        tables = database_copy.todays_tables(of_checkpoints=of_checkpoints)
        copied = await offload(database_copy.copy_out, self.core.around.postgres_url, tables, folder)
        if isinstance(copied, str):
            raise Unavailable("postgres", copied)
        if copied.key_fingerprint != self.core.vault.fingerprint:
            message = (
                "The secret key has been replaced since this process started. Restart it with the new one."
            )
            raise Refused(CONFLICT.because(message))
        return copied

    async def _parts(self, manifest: Manifest, folder: Path) -> AsyncIterator[tuple[str, bytes]]:
        yield MANIFEST, msgspec.json.encode(manifest)
        yield SECRET, self.core.vault.secret.encode()
        sources = {JOURNAL: self._journal_pages(manifest)}
        if manifest.demo:
            sources[DEMO_BROKER] = _pieces_of(self.core.around.data_dir / DEMO_BROKER_LOG)
        sources |= {f"{DATABASE}/{table.name}": _pieces_of(folder / table.name) for table in manifest.tables}
        for name, source in sources.items():
            number = 0
            async for piece in source:
                number += 1
                yield f"{name}/{number:08d}", piece
        yield END, b""

    async def _journal_pages(self, manifest: Manifest) -> AsyncIterator[bytes]:
        """While records are being written, it rests between pages, and leaves the processor to orders."""
        with needing_journal():
            stored, started = self.core.journal.stored, time.monotonic()
            async for page in journal_copy.pages(self.connection, manifest.heads):
                read_seconds = time.monotonic() - started
                yield page
                if stored != self.core.journal.stored:
                    await asyncio.sleep(min(2 * read_seconds, 1))
                stored, started = self.core.journal.stored, time.monotonic()


async def _pieces_of(path: Path) -> AsyncIterator[bytes]:
    # A demo whose broker runs elsewhere has no log.
    if await anyio.Path(path).exists():
        async with await anyio.open_file(path, "rb") as file:
            while piece := await file.read(PIECE_BYTES):
                yield piece
