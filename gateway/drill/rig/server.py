"""A service that stays down, or frozen, until it is told otherwise."""

import asyncio
import signal
from collections.abc import Sequence

import psutil

from gateway.services import processes
from gateway.services.child import Child
from gateway.services.folder import DataFolder
from gateway.services.service import Service


class Server:
    def __init__(self, service: Service, folder: DataFolder) -> None:
        self._service = service
        self._folder = folder
        self._child: Child | None = None

    async def start(self) -> None:
        if self._service.set_up:
            await self._service.set_up(self._run_to_end)
        child = self._child = Child(self._service, self._service.argv, self._folder)
        try:
            async with asyncio.timeout(self._service.ready_timeout_s):
                if await child.becomes_ready():
                    return
        except TimeoutError:
            raise child.failure("was not ready in time") from None
        raise child.failure(f"exited with code {child.exit_code()} while starting")

    async def kill(self, *, keep_remains: bool = False) -> None:
        processes.send(self._family(), signal.SIGKILL)
        await self.stop(keep_remains=keep_remains)

    async def stop(self, *, keep_remains: bool = False) -> None:
        if self._child:
            await self._child.stop()
            self._child = None
        if self._service.clear_remains and not keep_remains:
            await asyncio.to_thread(self._service.clear_remains)

    async def revive(self) -> None:
        self.thaw()
        if self._child is None or self._child.exit_code() is not None:
            await self.start()

    def freeze(self) -> None:
        processes.send(self._family(), signal.SIGSTOP)

    def thaw(self) -> None:
        processes.send(self._family(), signal.SIGCONT)

    def _family(self) -> list[psutil.Process]:
        return [self._child.process, *processes.descendants(self._child.process)] if self._child else []

    async def _run_to_end(self, argv: Sequence[str]) -> None:
        child = self._child = Child(self._service, argv, self._folder)
        if code := await child.exited():
            raise child.failure(f"could not be set up (exit code {code})")
