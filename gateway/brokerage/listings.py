"""What each broker calls an instrument, from its loaded master."""

from collections.abc import Callable
from typing import Literal, TypeAlias

from brokers.listings import Listing
from brokers.model import Exchange, InstrumentKey
from gateway.directory.directory import Directory
from gateway.market.quotes import VIX
from gateway.reference.catalogue import Catalogue
from gateway.reference.masters import Masters
from gateway.reference.naming import KITE
from gateway.reference.records import Contract

_Way: TypeAlias = Literal["key", "symbol", "token"]


class MasterListings:
    """An exchange gives an expired contract's token to another, so no order or token resolves to one."""

    def __init__(self, directory: Directory, broker: str) -> None:
        self._directory = directory
        self._broker = broker
        self._catalogue: Catalogue | None = None
        # Only what was found is kept, so callers cannot make it outgrow the master.
        self._found: dict[tuple[_Way, Exchange, str], Listing] = {}

    def of(self, key: InstrumentKey) -> Listing | None:
        return self._remembered("key", key[0], key[1])

    def by_symbol(self, exchange: Exchange, symbol: str) -> Listing | None:
        return self._remembered("symbol", exchange, symbol)

    def by_token(self, exchange: Exchange, token: str) -> Listing | None:
        return self._remembered("token", exchange, token)

    def _remembered(self, way: _Way, exchange: Exchange, text: str) -> Listing | None:
        catalogue = self._directory.instruments
        if catalogue is not self._catalogue:
            self._catalogue, self._found = catalogue, {}
        listing = self._found.get((way, exchange, text))
        if listing is None and (listing := self._look_up(catalogue, way, exchange, text)):
            self._found[way, exchange, text] = listing
        return listing

    def _look_up(self, catalogue: Catalogue, way: _Way, exchange: Exchange, text: str) -> Listing | None:
        row = self._row(catalogue.masters, way, exchange, text)
        if row is None or (way != "symbol" and "" < row.expiry < catalogue.today):
            return None
        name = text if way == "key" else self._name_of(catalogue.masters, row)
        if name is None:
            return None
        instrument = catalogue.get((exchange, name))
        lot = instrument.lot if instrument else 1
        return Listing((exchange, name), row.symbol, row.token, lot, row.broker_lot)

    def _row(self, masters: Masters, way: _Way, exchange: Exchange, text: str) -> Contract | None:
        for master in masters.of(self._broker, exchange):
            if way == "key":
                row = masters.row_in(master, (exchange, text))
            else:
                row = master.with_token(text) if way == "token" else master.with_symbol(text.upper())
            if row:
                return row
        return None

    def _name_of(self, masters: Masters, row: Contract) -> str | None:
        name = row.symbol if self._broker == KITE else masters.name_of(row)
        return name if name and self._row(masters, "key", row.exchange, name) == row else None


class KiteListings:
    """Kite's symbols are Pehra's own, so it needs its master only for tokens."""

    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self._master = MasterListings(directory, KITE)

    def of(self, key: InstrumentKey) -> Listing | None:
        return self._master.by_symbol(*key) or Listing(key, key[1], "", self._directory.lot_of(key))

    def by_symbol(self, exchange: Exchange, symbol: str) -> Listing | None:
        return self.of((exchange, symbol))

    def by_token(self, exchange: Exchange, token: str) -> Listing | None:
        return self._master.by_token(exchange, token)


class NumberedListings:
    """For a simulated Kite, whose tokens follow from the symbols, whatever master is loaded."""

    def __init__(self, directory: Directory, token_of: Callable[[InstrumentKey], str]) -> None:
        self._directory = directory
        self._token_of = token_of
        self._keys = {(key[0], token_of(key)): key for key in (*directory.own_instruments, VIX)}

    def of(self, key: InstrumentKey) -> Listing | None:
        listing = Listing(key, key[1], self._token_of(key), self._directory.lot_of(key))
        if listing.lot:
            self._keys[key[0], listing.token] = key
        return listing

    def by_symbol(self, exchange: Exchange, symbol: str) -> Listing | None:
        return self.of((exchange, symbol))

    def by_token(self, exchange: Exchange, token: str) -> Listing | None:
        key = self._keys.get((exchange, token))
        return Listing(key, key[1], token, self._directory.lot_of(key)) if key else None
