"""A subject's own copy of a table, which the directory keeps current."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from sqlalchemy import Connection

Value = TypeVar("Value")


@dataclass
class Followed(Generic[Value]):
    table: str
    read: Callable[[Connection], Value]
    # Replaced whole, and as fresh as the directory is.
    value: Value
    revision: int | None = None
