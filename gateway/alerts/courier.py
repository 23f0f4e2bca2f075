"""Empties the outbox. Each destination has its own task, so a dead one holds up no other."""

import asyncio
from functools import partial

import structlog
from sqlalchemy import Connection

from gateway.alerts import outbox
from gateway.alerts.destinations import Destinations
from gateway.alerts.turns import Turns
from gateway.wiring.core import Core

STEP_SECONDS = 1
PRUNE_SECONDS = 3_600

log = structlog.get_logger()


class Courier:
    def __init__(self, core: Core, database: Turns, destinations: Destinations) -> None:
        self.prompted = asyncio.Event()
        self._background = core.background
        self._now_ms = core.clock.now_ms
        self._database = database
        self._destinations = destinations
        self._busy: set[str] = set()

    async def step(self) -> None:
        for name in await self._database.run(self._gather):
            if name not in self._busy:
                self._busy.add(name)
                self._background.spawn(self._deliver_to(name))

    async def prune(self) -> None:
        await self._database.run(partial(outbox.prune, now_ms=self._now_ms()))

    def _gather(self, connection: Connection) -> list[str]:
        outbox.gather(connection, self._now_ms())
        return outbox.due_destinations(connection, self._now_ms())

    async def _deliver_to(self, name: str) -> None:
        try:
            while (destination := self._destinations.by_name.get(name)) and (
                claimed := await self._database.run(partial(outbox.claim, name=name, now_ms=self._now_ms()))
            ):
                problem = await self._destinations.send(destination, claimed.alert)
                await self._database.run(
                    partial(outbox.settle, claimed=claimed, name=name, problem=problem, now_ms=self._now_ms())
                )
                if problem:
                    log.warning(
                        "alert_not_delivered", destination=name, alert_id=claimed.alert.id, problem=problem
                    )
                    return
        finally:
            self._busy.discard(name)
