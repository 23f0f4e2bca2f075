"""What each broker calls an instrument. Pehra's own symbols are spelt as Kite's are."""

from collections.abc import Iterable
from typing import Literal, Protocol, TypeAlias

from msgspec import Struct

from brokers.model import Exchange, InstrumentKey

# Commodity exchanges that brokers serve, and on which Pehra knows no instrument.
OtherExchange: TypeAlias = Literal["NCDEX", "NCO"]


class Listing(Struct, frozen=True, gc=False):
    key: InstrumentKey
    # The broker's own, as its instrument master has them. A token that is not known is empty.
    symbol: str
    token: str
    # Units in one contract, or None if that is not known.
    lot: int | None = 1
    # The broker's own figure for one contract, where it counts in another unit. 0 if it gives none.
    broker_lot: int = 0

    def contract_size(self) -> int:
        """Raises rather than guess: a wrong size misvalues an order a hundredfold."""
        if not self.lot:
            raise ValueError(f"the contract size of {':'.join(self.key)} is not known")
        return self.lot

    def contracts_in(self, units: int) -> int:
        contracts, remainder = divmod(units, self.contract_size())
        if remainder:
            raise ValueError(f"{units} is not a whole number of contracts of {self.lot}")
        return contracts


class Listings(Protocol):
    """One broker's. An instrument that two of its rows could be is in neither direction."""

    def of(self, key: InstrumentKey) -> Listing | None: ...

    def by_symbol(self, exchange: Exchange, symbol: str) -> Listing | None: ...

    def by_token(self, exchange: Exchange, token: str) -> Listing | None: ...


def listed(listings: Listings, key: InstrumentKey) -> Listing:
    if (listing := listings.of(key)) is None:
        raise ValueError(f"the broker's instrument master has no {':'.join(key)}")
    return listing


def unlisted(exchange: Exchange, symbol: str) -> Listing:
    """For a row of a broker's book that maps to no instrument. It must be shown, and taken for no other."""
    return Listing((exchange, f"?{symbol}"), symbol, "", None)


def key_elsewhere(exchange: OtherExchange, symbol: str) -> InstrumentKey:
    return unlisted("MCX", f"{exchange}:{symbol}").key


def is_unlisted(symbol: str) -> bool:
    return symbol.startswith("?")


class FixedListings:
    def __init__(self, listings: Iterable[Listing]) -> None:
        self._by_key = {each.key: each for each in listings}
        self._by_symbol = {(each.key[0], each.symbol): each for each in self._by_key.values()}
        self._by_token = {(each.key[0], each.token): each for each in self._by_key.values()}

    def of(self, key: InstrumentKey) -> Listing | None:
        return self._by_key.get(key)

    def by_symbol(self, exchange: Exchange, symbol: str) -> Listing | None:
        return self._by_symbol.get((exchange, symbol))

    def by_token(self, exchange: Exchange, token: str) -> Listing | None:
        return self._by_token.get((exchange, token))
