"""Heavy work for staff runs in another process, where it cannot hold the interpreter that orders need."""

import asyncio
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar, TypeVarTuple

from anyio import BrokenWorkerProcess, to_process
from anyio.lowlevel import RunVar

# Low enough to yield to orders, and not so low that a busy machine starves it.
NICENESS = 10
# Long enough that a person's next page finds its worker started.
IDLE_SECONDS = 120.0

Value = TypeVar("Value")
Arguments = TypeVarTuple("Arguments")


class _Shift:
    """Ends the workers once all have been idle for a while. AnyIO would keep the last of them for ever."""

    def __init__(self) -> None:
        self._busy = self._workers = 0
        self._timer: asyncio.TimerHandle | None = None
        self._ending: asyncio.Task[None] | None = None

    @contextmanager
    def job(self) -> Iterator[None]:
        if self._timer:
            self._timer.cancel()
        self._busy += 1
        most = int(to_process.current_default_process_limiter().total_tokens)
        self._workers = min(max(self._workers, self._busy), most)
        try:
            yield
        finally:
            self._busy -= 1
            if not self._busy:
                self._timer = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._end)

    def _end(self) -> None:
        self._ending = asyncio.create_task(self._dismiss())

    async def _dismiss(self) -> None:
        # Leaving is a job like any other, so it can never fall on a worker that has just been given work.
        while self._workers and not self._busy:
            self._workers -= 1
            with suppress(BrokenWorkerProcess):
                await to_process.run_sync(os._exit, 0, cancellable=True)


_shift: RunVar[_Shift] = RunVar("shift")


async def offload(work: Callable[[*Arguments], Value], *arguments: *Arguments) -> Value:
    """`work` is a module's own function, and all that passes is pickled. Cancelling ends its process."""
    if _shift.get(None) is None:
        _shift.set(_Shift())
    with _shift.get().job():
        return await to_process.run_sync(_gently, work, arguments, cancellable=True)


def _gently(work: Callable[[*Arguments], Value], arguments: tuple[*Arguments]) -> Value:
    os.nice(max(0, NICENESS - os.nice(0)))
    return work(*arguments)
