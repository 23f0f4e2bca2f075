"""Joins and leaves a load balancer's rotation without failing an order."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

import structlog
import uvicorn

from audit.waiting import wait_for_event
from gateway.pipeline.cancel_queue import WAIT_MS_MAX
from gateway.pipeline.planner import ALLOW_LIFE_MS
from gateway.settings import Settings
from gateway.wiring import Gateway

NOTICE_SECONDS = 5.0
WARM_UP_SECONDS_MAX = 5.0
# For exports, searches and whatever else is no order.
OTHER_REQUESTS_SECONDS_MAX = 10.0
LAST_REPLY_SECONDS = 1.0

log = structlog.get_logger()


@dataclass(frozen=True)
class Signals:
    stop: asyncio.Event = field(default_factory=asyncio.Event)
    hurry: asyncio.Event = field(default_factory=asyncio.Event)

    def hear(self) -> None:
        (self.hurry if self.stop.is_set() else self.stop).set()


def notice_seconds(settings: Settings, *, demo: bool) -> float:
    """By default, only a process that may have a balancer before it and another beside it gives notice."""
    if settings.drain_seconds is not None:
        return settings.drain_seconds
    return NOTICE_SECONDS if settings.trusted_proxies and settings.redis_url and not demo else 0


async def warm_up(gateway: Gateway) -> None:
    """A balancer sends orders once /healthz answers. The wait is short, since a kill must pass whatever is down."""
    await _until(lambda: gateway.health.problems().keys() <= {"set-up"}, WARM_UP_SECONDS_MAX)


@dataclass(frozen=True)
class Drain:
    gateway: Gateway
    server: uvicorn.Server
    serving: asyncio.Task[None]
    hurry: asyncio.Event

    async def run(self, notice: float) -> None:
        """Hurrying ends the notice and the other requests. It never abandons an order that is on its way."""
        log.info("stopping", notice_seconds=notice)
        self.gateway.health.is_draining = True
        if notice:
            self._retire_connections(notice)
            await wait_for_event(self.hurry, notice)
        self.gateway.stopping.set()
        self.gateway.path.crowd.takes_only_exits = True
        # The port stays open meanwhile, for kills, cancels and exits.
        await self._until_path_is_empty()
        self.server.should_exit = True
        await _until(lambda: self.serving.done() or self.hurry.is_set(), OTHER_REQUESTS_SECONDS_MAX)
        # Until here a strategy's stop could fire. One that entered later might be abandoned.
        self.gateway.path.crowd.is_closed = True
        if self.serving.done():
            self.serving.result()
        else:
            await self._cut_other_requests()
        # A kill's own cancels belong to no request.
        await self._until_path_is_empty()
        log.info("drained", abandoned=self.gateway.path.crowd.total)

    def _retire_connections(self, notice: float) -> None:
        """Each closes after its next reply. A balancer of TCP connections cannot move an open one."""
        state = self.server.server_state
        state.lame_duck = True
        for connection in list(state.connections):
            connection.retire(within=notice / 2)

    async def _until_path_is_empty(self, queueing_ms: int = 0) -> None:
        seconds = (queueing_ms + ALLOW_LIFE_MS) / 1000 + self.gateway.settings.broker_timeout_seconds
        await _until(lambda: not self.gateway.path.crowd.total, seconds)

    async def _cut_other_requests(self) -> None:
        await self._until_path_is_empty(WAIT_MS_MAX)
        await _until(self.serving.done, LAST_REPLY_SECONDS)
        if unfinished := self.server.server_state.tasks:
            log.warning("requests_cut_short", count=len(unfinished))
        for task in (self.serving, *unfinished):
            task.cancel()


async def _until(is_so: Callable[[], bool], seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while not is_so():
                await asyncio.sleep(0.01)
