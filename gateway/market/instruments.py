"""What can be traded."""

from typing import Literal, TypeAlias

from msgspec import Struct

from brokers.model import Exchange
from brokers.money import Money

Segment: TypeAlias = Literal["equity", "derivatives", "currency", "commodity"]


class Instrument(Struct, frozen=True, gc=False):
    exchange: Exchange
    symbol: str
    kind: Literal["equity", "future", "call", "put"]
    segment: Segment
    underlying: str
    on_index: bool
    tick: Money
    lot: int
    permitted: bool
