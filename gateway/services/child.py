"""One run of one program."""

import asyncio
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress

import psutil

from gateway.errors import CannotStart
from gateway.services import launch, processes
from gateway.services.folder import DataFolder
from gateway.services.logfile import LogFile
from gateway.services.service import Service

STOP_TIMEOUT_S = 5.0
BRISK_POLL_S = 0.01


class Child:
    """Create it on the event loop's thread: the orphan signal fires when the spawning *thread* ends."""

    def __init__(self, service: Service, argv: Sequence[str], folder: DataFolder) -> None:
        self.service = service
        self.log_file = LogFile(folder.logs / f"{service.name}.log")
        with self.log_file.open_for_child() as output:
            self._popen = subprocess.Popen(
                launch.command_for(service, argv),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=folder.tmp,
                env=launch.environment_for(service, folder.tmp),
                umask=0o077,
                # Ctrl-C must reach the gateway alone, which needs its services while it drains.
                start_new_session=True,
            )
        self.process = psutil.Process(self._popen.pid)

    def exit_code(self) -> int | None:
        if self._popen.returncode is None and self._popen.poll() is not None:
            # Done at the moment of reaping, because later the number may be another group's.
            processes.kill_group(self._popen.pid)
        return self._popen.returncode

    async def becomes_ready(self) -> bool:
        """Wait until it serves or exits. The caller bounds the wait."""
        pause_s = BRISK_POLL_S
        while self.exit_code() is None:
            if await self.service.is_ready():
                return self.exit_code() is None
            self.log_file.rotate_if_large()
            await asyncio.sleep(pause_s)
            pause_s = min(pause_s * 1.05, 0.25)
        return False

    async def exited(self, poll_s: float = BRISK_POLL_S) -> int:
        while (code := self.exit_code()) is None:
            self.log_file.rotate_if_large()
            await asyncio.sleep(poll_s)
        return code

    async def stop(self) -> None:
        family = [self.process, *processes.descendants(self.process)]
        try:
            processes.send([self.process], self.service.stop_signal)
            # A frozen process acts on its signal only once it is woken.
            processes.send(family, signal.SIGCONT)
            with suppress(TimeoutError):
                await asyncio.wait_for(self.exited(), STOP_TIMEOUT_S)
        finally:
            # Blocks, briefly, so that a cancellation cannot leave anything running.
            processes.kill_and_wait([*family, *processes.descendants(self.process)])
            self.exit_code()

    def failure(self, what_happened: str) -> CannotStart:
        return CannotStart(
            f"{self.service.name} {what_happened}. Put right what its log reports, and start again. "
            f"{self.log_file.path} ends with:\n{self.log_file.tail()}"
        )
