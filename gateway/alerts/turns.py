"""Alerts use one of the database's connections at most, since orders depend on the others."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from sqlalchemy import Connection

from gateway.wiring.core import Core

WORK_SECONDS_MAX = 30

Value = TypeVar("Value")


class Turns:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._turn = asyncio.Lock()

    async def run(self, work: Callable[[Connection], Value]) -> Value:
        self._core.directory.require_fresh()
        async with self._turn:
            self._core.directory.require_fresh()
            return await self._core.database.run(work, WORK_SECONDS_MAX)
