"""Lets those who wait at the same moment share one visit to the database."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from gateway.background import Background

AT_ONCE = 250

Item = TypeVar("Item")
Result = TypeVar("Result")


class Batches(Generic[Item, Result]):
    def __init__(
        self, write: Callable[[Sequence[Item]], Awaitable[Sequence[Result]]], background: Background
    ) -> None:
        """`write` gives a result for each item, in their order. What it raises is raised to each caller."""
        self._write = write
        self._background = background
        self._waiting: list[tuple[Item, asyncio.Future[Result]]] = []
        self._is_writing = False

    async def join(self, item: Item) -> Result:
        result: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, result))
        if not self._is_writing:
            self._is_writing = True
            self._background.spawn(self._write_all())
        return await result

    async def _write_all(self) -> None:
        try:
            while waiting := [each for each in self._waiting if not each[1].cancelled()]:
                self._waiting = waiting[AT_ONCE:]
                await self._answer(waiting[:AT_ONCE])
        finally:
            self._is_writing = False

    async def _answer(self, batch: Sequence[tuple[Item, asyncio.Future[Result]]]) -> None:
        try:
            results = await self._write([item for item, _ in batch])
            for (_, waiter), result in zip(batch, results, strict=True):
                if not waiter.done():
                    waiter.set_result(result)
        except Exception as failure:  # noqa: BLE001
            for _, waiter in batch:
                if not waiter.done():
                    waiter.set_exception(failure)
