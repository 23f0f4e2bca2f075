"""What each kind of file holds, in Pehra's units: money in 1/10,000 rupee, and dates in ISO form.

The database stores these by position, so a field may be added at the end but never moved or changed.
Symbols are the exchange's own, in upper case and without a series.
"""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from msgspec import Struct

from brokers.model import Exchange
from brokers.money import Money
from gateway.market.instruments import Segment

Kind: TypeAlias = Literal[
    "ban_list",
    "lot_sizes",
    "freeze_limits",
    "price_bands",
    "holidays",
    "security_list",
    "sectors",
    "bhavcopy",
    "price_history",
    "instrument_master",
    "deltas",
    "mwpl",
    "asm_list",
    "contract_sizes",
    "dropped_contracts",
]

# A delta of 1.
WHOLE_DELTA = 10_000

# The series in which a company's ordinary shares trade.
SHARE_SERIES = ("EQ", "BE", "BZ")


class Record(Struct, frozen=True, array_like=True, gc=False):
    pass


class Banned(Record, frozen=True):
    underlying: str


class LotSizes(Record, frozen=True):
    underlying: str
    # By month of expiry, such as "2026-07".
    lots: dict[str, int]


class FreezeLimit(Record, frozen=True):
    underlying: str
    # The largest quantity allowed, before rounding down to lots.
    quantity: int


class PriceBand(Record, frozen=True):
    symbol: str
    series: str
    # None where the band is dynamic.
    percent: int | None
    gsm_stage: int | None


class Holiday(Record, frozen=True):
    segment: Segment
    date: str
    # Only commodities trade in the evening, and can close for half a day.
    morning_closed: bool
    evening_closed: bool
    description: str


class Security(Record, frozen=True):
    symbol: str
    series: str
    isin: str
    lot: int


class Sector(Record, frozen=True):
    symbol: str
    sector: str


class Close(Record, frozen=True):
    """A bhavcopy's row. A derivative's symbol is its contract's name, and it has no series."""

    symbol: str
    series: str
    close: Money
    previous_close: Money
    underlying: str
    underlying_price: Money
    open_interest: int


class Bar(Record, frozen=True):
    """One bar of price history, dated in IST. Within a day, bars are in order of time."""

    symbol: str
    date: str
    close: Money
    # None if the file has no volumes.
    volume: int | None


class Contract(Record, frozen=True):
    """A row of a broker's instrument master. `symbol` and `token` are that broker's own."""

    exchange: Exchange
    symbol: str
    token: str
    kind: Literal["equity", "future", "call", "put", "index"]
    # For a share, its own symbol without the series.
    underlying: str
    series: str
    expiry: str
    strike: Money
    tick: Money
    # Units of the quoted price in one lot, or 0 if the file does not truly say.
    lot: int
    # The largest quantity allowed, or 0 if the file does not truly say.
    freeze: int
    tradable: bool
    # None if the file does not say.
    weekly: bool | None = None
    # Pehra's symbol, as this master alone would spell it. It is filled in when the file is loaded.
    name: str = ""
    # What the broker's orders count for one contract, where that is neither its units nor 1 throughout.
    broker_lot: int = 0


class DroppedContract(Contract, frozen=True):
    # The trade date of the first master that lacked it.
    since: str = ""


class Delta(Record, frozen=True):
    exchange: Exchange
    symbol: str
    # In 1/10,000.
    delta: int


class MarketWideLimit(Record, frozen=True):
    underlying: str
    shares: int


class Surveilled(Record, frozen=True):
    symbol: str
    measure: Literal["ASM", "ESM"]
    stage: int


class ContractSize(Record, frozen=True):
    exchange: Exchange
    underlying: str
    # Units of the quoted price in one contract.
    units: int
    # In units, or 0 if not given.
    freeze: int


class Parsed(Struct):
    kind: Kind
    records: Sequence[Record]
    # The records that the file holds, counting those that Pehra has no use for.
    rows: int
    # A master's broker, or a bhavcopy's exchange.
    source: str = ""
    # The trade date that the file itself names, if it does.
    date: str = ""
    # What was left out or looks doubtful, for whoever loads it.
    notes: list[str] = []


class Unreadable(Exception):
    """The file is refused. The message gives the cause and, where there is one, the line."""
