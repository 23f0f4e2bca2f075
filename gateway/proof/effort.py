"""Hashing leaves the gateway's process, unless there is too little of it to be worth another."""

from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

from gateway.offload import offload

# About two milliseconds' work.
INLINE_RECORDS_MAX = 500

Value = TypeVar("Value")
Arguments = TypeVarTuple("Arguments")


async def hashing(records: int, work: Callable[[*Arguments], Value], *arguments: *Arguments) -> Value:
    return work(*arguments) if records <= INLINE_RECORDS_MAX else await offload(work, *arguments)
