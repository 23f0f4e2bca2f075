"""Work that goes on beside the requests, and outlives its own failures."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine

import structlog

from audit.waiting import wait_for_event
from gateway.errors import Unavailable

LAST_STEP_SECONDS_MAX = 5.0

log = structlog.get_logger()


class Background:
    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[None]] = set()
        self._last_steps: list[Callable[[], Awaitable[object]]] = []
        self._closing_steps: list[Callable[[], Awaitable[object]]] = []

    def spawn(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._ended)
        return task

    def every(
        self, seconds: float, step: Callable[[], Awaitable[object]], sooner: asyncio.Event | None = None
    ) -> asyncio.Task[None]:
        """Run `step` now, and again after each pause. Setting `sooner` cuts a pause short."""
        return self.spawn(_repeat(seconds, step, sooner or asyncio.Event()))

    def at_stop(self, step: Callable[[], Awaitable[object]]) -> None:
        """Run `step` once all other work has ended, while the stores are still open."""
        self._last_steps.append(step)

    def at_close(self, step: Callable[[], Awaitable[object]]) -> None:
        """Like `at_stop`, but after all of those, so that it delays no hand-over to another process."""
        self._closing_steps.append(step)

    async def stop(self) -> None:
        await self._cancel_all()
        self._last_steps += self._closing_steps
        self._closing_steps = []
        while self._last_steps:
            await asyncio.wait([self.spawn(_once(self._last_steps.pop(0)))], timeout=LAST_STEP_SECONDS_MAX)
            await self._cancel_all()

    async def _cancel_all(self) -> None:
        while self._tasks:
            for task in self._tasks:
                task.cancel()
            # A task can swallow a cancel that arrives just as its own wait ends.
            await asyncio.wait(self._tasks, timeout=0.1)

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        error = None if task.cancelled() else task.exception()
        if error and not isinstance(error, Unavailable):
            log.error("background_work_failed", exc_info=error)


async def _once(step: Callable[[], Awaitable[object]]) -> None:
    await step()


async def _repeat(seconds: float, step: Callable[[], Awaitable[object]], sooner: asyncio.Event) -> None:
    while True:
        sooner.clear()
        try:
            await step()
        except Unavailable:
            # Each part reports its own trouble through readiness.
            await asyncio.sleep(min(seconds, 0.05))
        except Exception:
            log.exception("background_step_failed", step=getattr(step, "__qualname__", ""))
            await asyncio.sleep(1)
        await wait_for_event(sooner, seconds)
