"""What can be traded, and what the exchange's files say about it."""

from typing import Literal, TypeAlias

from msgspec import Struct

from brokers.model import Exchange
from brokers.money import Money

Segment: TypeAlias = Literal["equity", "derivatives", "currency", "commodity"]


class Surveillance(Struct, frozen=True, gc=False):
    current: bool
    on_list: bool
    trade_for_trade: bool
    gsm_stage: int | None
    asm: bool
    asm_current: bool


class Instrument(Struct, frozen=True, gc=False, cache_hash=True):
    exchange: Exchange
    symbol: str
    kind: Literal["equity", "future", "call", "put"]
    segment: Segment
    underlying: str
    on_index: bool
    tick: Money
    # None for a contract of unknown size.
    lot: int | None
    permitted: bool
    expiry: str = ""
    strike: Money = 0

    # The catalogue fills in the rest, for one trade date. A figure that is None is missing or stale.
    token: str | None = None
    listed: bool = True
    days_to_expiry: int | None = None
    # 0 for the nearest future on the underlying.
    expiry_rank: int = 0
    has_derivatives: bool = False
    freeze: int | None = None
    freeze_current: bool = False
    band_percent: int | None = None
    previous_close: Money | None = None
    surveillance: Surveillance | None = None
    delta: int | None = None
    mwpl: int | None = None
    sector: str | None = None

    @property
    def is_option(self) -> bool:
        return self.kind in ("call", "put")
