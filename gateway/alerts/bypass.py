"""Tells of events from memory while the database is down, and hands them to the outbox once it is back."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import count

from sqlalchemy import Connection

from gateway.alerts import conditions, outbox
from gateway.alerts.destinations import Destinations
from gateway.alerts.notices import Alert, Notice
from gateway.alerts.turns import Turns
from gateway.errors import Unavailable
from gateway.wiring.core import Core

STEP_SECONDS = 1


class Bypass:
    def __init__(self, core: Core, database: Turns, destinations: Destinations) -> None:
        self._background = core.background
        self._now_ms = core.clock.now_ms
        self._database = database
        self._destinations = destinations
        self._told_ms: list[int] = []

    def tell(self, topic: str, notices: Sequence[Notice]) -> bool:
        """False in a storm. The notices are then offered again, with whatever has joined them."""
        now_ms = self._now_ms()
        self._told_ms = [at_ms for at_ms in self._told_ms if at_ms > now_ms - outbox.BURST_MS]
        is_storm = len(self._told_ms) >= outbox.BURST and self._told_ms[-1] > now_ms - outbox.GAP_MS
        if is_storm and not any(each.urgent for each in notices):
            return False
        self._told_ms.append(now_ms)
        self._background.spawn(self._carry(Alert.of(topic, notices, now_ms), notices))
        return True

    async def _carry(self, alert: Alert, notices: Sequence[Notice]) -> None:
        untold = {name: each for name, each in self._destinations.by_name.items() if each.wants(alert.topic)}
        told: dict[str, int] = {}
        for attempts in count(1):
            problems = await asyncio.gather(
                *(self._destinations.send(each, alert) for each in untold.values())
            )
            told |= {name: attempts for name, problem in zip(untold, problems, strict=True) if not problem}
            untold = {name: each for name, each in untold.items() if name not in told}
            retry_at_ms = self._now_ms() + outbox.retry_ms(attempts)
            while not untold or self._now_ms() < retry_at_ms:
                with suppress(Unavailable):
                    await self._database.run(partial(self._hand_over, alert, notices, told))
                    return
                await asyncio.sleep(STEP_SECONDS)

    def _hand_over(
        self, alert: Alert, notices: Sequence[Notice], told: dict[str, int], connection: Connection
    ) -> None:
        conditions.note(connection, alert.topic, notices, self._now_ms(), alert.id)
        outbox.post(connection, alert)
        for name, attempts in told.items():
            outbox.settle(connection, outbox.Claim(alert, attempts), name, None, self._now_ms())
