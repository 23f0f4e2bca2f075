"""The latest price of each instrument that this process needs."""

import asyncio

from msgspec import Struct

from brokers.model import Exchange, InstrumentKey
from brokers.money import Money

VIX: InstrumentKey = ("NSE", "INDIA VIX")


class Tick(Struct, frozen=True, array_like=True, gc=False):
    exchange: Exchange
    symbol: str
    last: Money
    # When the read that brought it began.
    received_ms: int
    exchange_ms: int
    lower_limit: Money = 0
    upper_limit: Money = 0
    previous_close: Money = 0


class Quotes:
    def __init__(self) -> None:
        self.epoch = 0
        self.ticks: dict[InstrumentKey, Tick] = {}
        # Asked for since the feed last looked.
        self.wanted: set[InstrumentKey] = set()
        self.urgent = asyncio.Event()
        self.moved = asyncio.Event()

    def last(self, key: InstrumentKey) -> Money:
        tick = self.ticks.get(key)
        return tick.last if tick else 0

    def take(self, tick: Tick) -> None:
        key = tick.exchange, tick.symbol
        known = self.ticks.get(key)
        if tick.last <= 0 or (known and known.received_ms > tick.received_ms):
            return
        if known is None or known.last != tick.last:
            self.epoch += 1
            self.moved.set()
        self.ticks[key] = tick
