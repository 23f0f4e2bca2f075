"""Keeps a morning's logins from taking the database connections that orders need."""

import asyncio
from collections.abc import Callable

from sqlalchemy import Connection

from gateway.directory.database import Database, Value
from gateway.refusals import TOO_MANY_TRIES, Refused

WAITING_MAX = 1_000


class LoginQueue:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._turn = asyncio.Lock()
        self._waiting = 0

    async def run(self, work: Callable[[Connection], Value]) -> Value:
        if self._waiting >= WAITING_MAX:
            message = "Too many keys are logging in at once. Start again in a few seconds."
            raise Refused(TOO_MANY_TRIES.because(message, limit=WAITING_MAX))
        self._waiting += 1
        try:
            async with self._turn:
                return await self._database.run(work)
        finally:
            self._waiting -= 1
