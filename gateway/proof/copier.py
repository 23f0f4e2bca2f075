"""Copies new checkpoints to a folder or a URL that the operator should not be able to change afterwards."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from tempfile import NamedTemporaryFile

import aiohttp
import structlog

from gateway.proof import shelf
from gateway.proof.checkpoints import Checkpoints

SEND_SECONDS_MAX = 20

log = structlog.get_logger()


class NotCopied(Exception):
    """Says why, without the address, which may hold a password."""


@dataclass
class Copier:
    checkpoints: Checkpoints
    kind: str
    address: str
    send: Callable[[str, str, bytes], Awaitable[None]]
    problem: str | None = None

    async def step(self) -> None:
        try:
            await self._copy_new()
            self.problem = None
        except NotCopied as failure:
            self.problem = str(failure)
            log.error("checkpoints_not_copied", to=self.kind, problem=self.problem)

    async def position(self) -> int:
        """The number of the newest checkpoint copied."""
        return await self.checkpoints.database.run(
            lambda connection: shelf.position_of(connection, self._task)
        )

    @property
    def _task(self) -> str:
        """A new address starts again from the first checkpoint."""
        return f"copy {sha256(os.fsencode(self.address)).hexdigest()}"

    async def _copy_new(self) -> None:
        first, newest = await self.position() + 1, (await self.checkpoints.standing()).number
        async for lines in shelf.pages(self.checkpoints.database, first, newest):
            last, content = min(newest, first + shelf.PAGE_CHECKPOINTS - 1), b"\n".join([*lines, b""])
            # With its digest in its name, a copy never replaces one that differs.
            name = f"{self.checkpoints.install_id}-{first:010d}-{sha256(content).hexdigest()[:16]}.jsonl"
            await self.send(self.address, name, content)
            await self._save(last)
            first = last + 1

    async def _save(self, position: int) -> None:
        await self.checkpoints.database.run(lambda db: shelf.save_position(db, self._task, position))


async def to_folder(folder: str, name: str, content: bytes) -> None:
    try:
        await asyncio.to_thread(_write_whole, Path(folder) / name, content)
    except OSError as error:
        raise NotCopied(f"the folder cannot be written ({error.strerror})") from None


async def to_url(url: str, name: str, content: bytes) -> None:
    headers = {"Content-Type": "application/jsonl", "Content-Disposition": f'attachment; filename="{name}"'}
    try:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(SEND_SECONDS_MAX)) as session,
            session.post(url, data=content, headers=headers, allow_redirects=False) as reply,
        ):
            if reply.status // 100 != 2:
                raise NotCopied(f"the server answered with status {reply.status}")
    except (aiohttp.ClientError, TimeoutError) as error:
        raise NotCopied(f"the server cannot be reached ({type(error).__name__})") from None


def _write_whole(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=path.parent, prefix=".", suffix=".part", delete=False) as draft:
        try:
            draft.write(content)
            draft.flush()
            os.fsync(draft.fileno())
            # Checkpoints hold no secret, and whoever keeps the copies has to read them.
            Path(draft.name).chmod(0o644)
            Path(draft.name).replace(path)
        finally:
            Path(draft.name).unlink(missing_ok=True)
