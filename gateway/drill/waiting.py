"""The drill waits for conditions and not for fixed times, so a busy machine only makes it slower."""

import asyncio
import inspect
import time
from collections.abc import Awaitable, Callable

import aiohttp

PATIENCE_SECONDS = 60
POLL_SECONDS = 0.05

# What a call raises when the process behind it is dead or frozen.
NO_ANSWER = (aiohttp.ClientError, TimeoutError)


class Stalled(Exception):
    """Something that had to happen did not."""


async def until(what: str, holds: Callable[[], bool | Awaitable[bool]]) -> None:
    give_up_at = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < give_up_at:
        try:
            found = holds()
            if await found if inspect.isawaitable(found) else found:
                return
        except NO_ANSWER:
            pass
        await asyncio.sleep(POLL_SECONDS)
    raise Stalled(f"waited {PATIENCE_SECONDS} s for {what}")
