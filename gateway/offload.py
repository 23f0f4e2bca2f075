"""Heavy work for staff runs in another process, where it cannot hold the interpreter that orders need."""

import os
from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

from anyio import to_process

# Low enough to yield to orders, and not so low that a busy machine starves it.
NICENESS = 10

Value = TypeVar("Value")
Arguments = TypeVarTuple("Arguments")


async def offload(work: Callable[[*Arguments], Value], *arguments: *Arguments) -> Value:
    """`work` is a module's own function, and all that passes is pickled. Cancelling ends its process."""
    return await to_process.run_sync(_gently, work, arguments, cancellable=True)


def _gently(work: Callable[[*Arguments], Value], arguments: tuple[*Arguments]) -> Value:
    os.nice(max(0, NICENESS - os.nice(0)))
    return work(*arguments)
