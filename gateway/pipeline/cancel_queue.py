"""A cancel that meets a full rate window waits for the next slot, ahead of new orders."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from gateway.errors import Unavailable
from gateway.live.store import Script, Store
from gateway.pipeline.answers import RATE_EXCEEDED
from gateway.pipeline.proposal import Denied
from ratelimit.window import place_in_queue, venue_of

WAIT_MS_MAX = 10_000
POLL_SECONDS = 0.02

Decision = TypeVar("Decision")
_QUEUE = Script("queue", bool)


def _lacks_only_a_slot(decision: object) -> bool:
    return isinstance(decision, Denied) and decision.codes == {RATE_EXCEEDED}


class CancelQueue:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._heads: defaultdict[tuple[str, str], asyncio.Lock] = defaultdict(asyncio.Lock)

    async def wait(self, denied: Denied, decide: Callable[[], Awaitable[Decision]]) -> Decision | Denied:
        if (order := denied.plan.order) is None:
            return denied
        loop = asyncio.get_running_loop()
        give_up_at = loop.time() + WAIT_MS_MAX / 1000
        place = place_in_queue(order.ticket.exchange, denied.plan.decision_id)
        await self._store.run(_QUEUE, order.client_id, place, WAIT_MS_MAX)
        try:
            # Only the first in line asks, so a long queue costs no more than a short one.
            async with self._heads[order.client_id, venue_of(order.ticket.exchange)]:
                while _lacks_only_a_slot(decision := await decide()) and loop.time() < give_up_at:
                    await asyncio.sleep(POLL_SECONDS)
                return decision
        finally:
            with suppress(Unavailable):
                await self._store.run(_QUEUE, order.client_id, place, 0)
