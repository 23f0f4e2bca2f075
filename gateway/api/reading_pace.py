"""While orders flow, one key's reads and checks get only a share of the processor."""

import asyncio
import time
import types
from collections import defaultdict
from collections.abc import Callable, Coroutine, Generator
from typing import Any, TypeVar

from gateway.directory.people import Caller
from gateway.pipeline.allowance import Allowance
from gateway.pipeline.crowd import Crowd
from gateway.refusals import TOO_MANY_TRIES, Refused

PROCESSOR_SHARE = 0.1
PROCESSOR_SECONDS_AT_ONCE = 0.1
# For the connection, the parser and the token, which come before the meter starts.
OVERHEAD_SECONDS = 0.0002
FIRST_GUESS_SECONDS = 0.001
# A first read may load a library, and a stream's cost builds up over hours.
CHARGED_SECONDS_MAX = 0.1
ORDERS_FLOW_SECONDS = 2.0
WAIT_SECONDS_MAX = 5.0

_TOO_MANY = TOO_MANY_TRIES.because("This key has more reads waiting than its share allows. Wait 5 seconds.")

Result = TypeVar("Result")


class ReadingPace:
    def __init__(
        self,
        crowd: Crowd,
        now: Callable[[], float] = time.monotonic,
        processor_time: Callable[[], float] = time.thread_time,
    ) -> None:
        self._crowd = crowd
        self._now = now
        self._processor_time = processor_time
        self._allowance = Allowance(PROCESSOR_SHARE, PROCESSOR_SECONDS_AT_ONCE, now)
        self._last_cost: dict[str, float] = {}
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def serve(self, caller: Caller, read: Callable[[], Coroutine[Any, Any, Result]]) -> Result:
        if caller.role != "agent" or self._now() - self._crowd.entered_at > ORDERS_FLOW_SECONDS:
            return await read()
        key_id = caller.key_id
        if self._allowance.wait_seconds(key_id) or self._turns[key_id].locked():
            await self._wait_for_share(key_id)
        # Paid in advance, so that reads which come together do not all start together.
        advance = self._last_cost.get(key_id, FIRST_GUESS_SECONDS)
        self._allowance.spend(key_id, advance)
        meter = _Meter(self._processor_time)
        try:
            return await meter.run(read())
        finally:
            cost = self._last_cost[key_id] = min(meter.seconds + OVERHEAD_SECONDS, CHARGED_SECONDS_MAX)
            self._allowance.spend(key_id, cost - advance)

    async def _wait_for_share(self, key_id: str) -> None:
        """A refusal comes only after the wait, or a loop of them would take the place of the reads."""
        try:
            async with asyncio.timeout(WAIT_SECONDS_MAX), self._turns[key_id]:
                await asyncio.sleep(self._allowance.wait_seconds(key_id))
        except TimeoutError:
            raise Refused(_TOO_MANY) from None


class _Meter:
    """Counts the time of one coroutine's own steps, and not what the loop does while it waits."""

    def __init__(self, processor_time: Callable[[], float]) -> None:
        self.seconds = 0.0
        self._processor_time = processor_time

    @types.coroutine
    def run(self, work: Coroutine[Any, Any, Result]) -> Generator[Any, None, Result]:
        thrown: BaseException | None = None
        while True:
            started = self._processor_time()
            try:
                awaited = work.throw(thrown) if thrown else work.send(None)
            except StopIteration as end:
                result: Result = end.value
                return result
            finally:
                self.seconds += self._processor_time() - started
            try:
                thrown = None
                yield awaited
            except BaseException as error:  # noqa: BLE001 - It is the coroutine's to handle.
                thrown = error
