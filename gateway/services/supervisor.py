"""Starts services, restarts those that die, and leaves no process behind."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from functools import partial
from typing import Self

import structlog

from gateway.errors import CannotStart
from gateway.services.child import Child
from gateway.services.folder import DataFolder
from gateway.services.probes import accepts_connections, free_port
from gateway.services.roster import Roster
from gateway.services.service import Service

__all__ = ["Service", "Supervisor", "accepts_connections", "free_port"]

RESTART_DELAY_S = 1.0
RESTART_DELAY_S_MAX = 15.0
WATCH_POLL_S = 0.1
SET_UP_TIMEOUT_S = 120.0

log = structlog.get_logger()


class Supervisor:
    """Owns the gateway's child processes. `on_change` is called when a restart has changed `pids`."""

    def __init__(self, folder: DataFolder, on_change: Callable[[], None] | None = None) -> None:
        self._folder = folder
        self._on_change = on_change
        self._roster = Roster(folder)
        self._children: dict[str, Child] = {}
        self._tasks: list[asyncio.Task[None]] = []
        self._is_open = False

    @property
    def pids(self) -> dict[str, int]:
        """Each service's latest pid. A dead service keeps its entry until it is restarted."""
        return {name: child.process.pid for name, child in self._children.items()}

    async def __aenter__(self) -> Self:
        await asyncio.to_thread(self._roster.end_leftovers)
        self._is_open = True
        return self

    async def __aexit__(self, *_: object) -> None:
        self._is_open = False
        for task in self._tasks:
            task.cancel()
        try:
            await asyncio.gather(*self._tasks, return_exceptions=True)
        finally:
            await asyncio.gather(*(_stop(child) for child in self._children.values()))
            self._children.clear()

    async def start(self, service: Service) -> None:
        """Return once the service is ready. From then on it is kept running."""
        if not self._is_open or service.name in self._children:
            raise RuntimeError(f"{service.name} can be started once, inside `async with Supervisor(...)`.")
        await self._own(self._start(service))

    def _own(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        # When one of several starts fails, the others must not go on spawning after the exit.
        self._tasks.append(asyncio.create_task(work))
        return self._tasks[-1]

    async def _start(self, service: Service) -> None:
        try:
            if service.set_up:
                await service.set_up(partial(self._run_to_end, service))
            await _clear_remains(service)
            child = self._spawn(service, service.argv)
        except OSError as error:
            raise CannotStart(
                f"Could not run {service.name}: {error}. Put that right, and start again."
            ) from error
        try:
            async with asyncio.timeout(service.ready_timeout_s):
                is_ready = await child.becomes_ready()
        except TimeoutError:
            raise child.failure(f"was not ready within {service.ready_timeout_s:g} seconds") from None
        if not is_ready:
            raise child.failure(f"exited with code {child.exit_code()} while starting")
        log.info("service_ready", service=service.name, pid=child.process.pid)
        self._own(self._keep_running(child))

    async def _run_to_end(self, service: Service, argv: Sequence[str]) -> None:
        child = self._spawn(service, argv)
        try:
            async with asyncio.timeout(SET_UP_TIMEOUT_S):
                code = await child.exited()
        except TimeoutError:
            raise child.failure(f"was not set up within {SET_UP_TIMEOUT_S:g} seconds") from None
        if code != 0:
            raise child.failure(f"could not be set up (exit code {code})")

    def _spawn(self, service: Service, argv: Sequence[str]) -> Child:
        child = self._children[service.name] = Child(service, argv, self._folder)
        try:
            self._roster.add(service.name, child.process)
        except OSError as error:
            log.warning("service_not_recorded", service=service.name, error=str(error))
        return child

    async def _keep_running(self, child: Child) -> None:
        while True:
            code = await child.exited(WATCH_POLL_S)
            log.error("service_died", service=child.service.name, exit_code=code)
            child = await self._restart(child.service)

    async def _restart(self, service: Service) -> Child:
        delay_s = RESTART_DELAY_S
        while True:
            await asyncio.sleep(delay_s)
            try:
                await _clear_remains(service)
                child = self._spawn(service, service.argv)
                self._announce_change()
                # No deadline: a long crash recovery that is cut short would only begin again.
                if await child.becomes_ready():
                    log.info("service_restarted", service=service.name, pid=child.process.pid)
                    return child
                raise child.failure(f"exited with code {child.exit_code()} while starting")
            except (CannotStart, OSError) as error:
                delay_s = min(delay_s * 2, RESTART_DELAY_S_MAX)
                log.error("service_restart_failed", service=service.name, error=str(error), retry_s=delay_s)

    def _announce_change(self) -> None:
        try:
            if self._on_change:
                self._on_change()
        except Exception:
            # The listener's failure must not end the watch over a service.
            log.exception("service_change_not_announced")


async def _clear_remains(service: Service) -> None:
    if service.clear_remains:
        await asyncio.to_thread(service.clear_remains)


async def _stop(child: Child) -> None:
    try:
        await child.stop()
        await _clear_remains(child.service)
    except (CannotStart, OSError) as error:
        log.error("service_not_stopped", service=child.service.name, error=str(error))
