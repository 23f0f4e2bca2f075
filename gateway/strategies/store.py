"""Strategies in PostgreSQL."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TypeVar

from sqlalchemy import ColumnElement, Connection, delete, select

from gateway.directory.database import Database
from gateway.errors import Unavailable
from gateway.strategies.life import State, Strategy
from gateway.strategies.rows import COLUMNS, from_rows
from gateway.strategies.tables import strategies

# Callers leave the other connections to the firings.
CALLERS_AT_ONCE = 2
TURN_SECONDS_MAX = 5.0

Value = TypeVar("Value")
_UNFINISHED = strategies.c.owner.is_not(None)


class Store:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._turns = asyncio.Semaphore(CALLERS_AT_ONCE)

    async def with_key(self, client_id: str, key_digest: str) -> Strategy | None:
        return await self._one(strategies.c.client_id == client_id, strategies.c.key_digest == key_digest)

    async def named(self, client_id: str, strategy_id: str) -> Strategy | None:
        return await self._one(strategies.c.client_id == client_id, strategies.c.strategy_id == strategy_id)

    async def get(self, own_id: str) -> Strategy | None:
        return await self._one(strategies.c.id == own_id)

    async def page(
        self, client_id: str | None, state: State | None, before: str | None, size: int
    ) -> list[Strategy]:
        wanted = (
            strategies.c.client_id == client_id if client_id else None,
            strategies.c.state == state if state else None,
            strategies.c.id < before if before else None,
        )
        return await self.run(lambda db: _read(db, *(each for each in wanted if each is not None), size=size))

    async def discard(self, own_id: str) -> bool:
        """For a finished one whose author is being told that it was not taken."""
        statement = delete(strategies).where(strategies.c.id == own_id, ~_UNFINISHED)
        return bool(await self.run(lambda db: db.execute(statement).rowcount))

    async def run(self, work: Callable[[Connection], Value]) -> Value:
        async with in_turn(self._turns):
            return await self._database.run(work)

    async def _one(self, *conditions: ColumnElement[bool]) -> Strategy | None:
        return next(iter(await self.run(lambda db: _read(db, *conditions))), None)


@asynccontextmanager
async def in_turn(turns: asyncio.Semaphore) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(TURN_SECONDS_MAX):
            await turns.acquire()
    except TimeoutError:
        raise Unavailable("postgres", "the table of strategies is busy") from None
    try:
        yield
    finally:
        turns.release()


def _read(db: Connection, *conditions: ColumnElement[bool], size: int = 1) -> list[Strategy]:
    query = select(*COLUMNS).where(*conditions).order_by(strategies.c.id.desc()).limit(size)
    return from_rows(db.execute(query))
