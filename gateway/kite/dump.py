"""Every instrument in Kite's columns, and its token. A large list is made in a worker process."""

import csv
import io
import zlib
from array import array
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import NamedTuple, cast

from brokers.kite.terms import COUNTED_IN_CONTRACTS
from brokers.model import Exchange, InstrumentKey
from brokers.money import RUPEE
from gateway.market.instruments import Instrument
from gateway.market.quotes import VIX
from gateway.reference.catalogue import SEGMENTS, Catalogue
from gateway.reference.datasets import Datasets
from gateway.reference.naming import KITE
from gateway.reference.records import Contract

HEADER = (
    b"instrument_token,exchange_token,tradingsymbol,name,last_price,expiry,strike,tick_size,lot_size,"
    b"instrument_type,segment,exchange\n"
)
# A token's low byte, by which clients scale its prices.
INDICES = 9
_SEGMENT_BYTES = {"NSE": 1, "NFO": 2, "CDS": 3, "BSE": 4, "BFO": 5, "BCD": 6, "MCX": 7}
# Made-up tokens lie above the exchanges' own numbers, and still fit a signed 32-bit integer.
_MADE_UP = 1 << 22
_TYPES = {"equity": "EQ", "index": "EQ", "future": "FUT", "call": "CE", "put": "PE"}
_VIX = Contract("NSE", VIX[1], "", "index", VIX[1], "", "", 0, 0, 0, 0, False)


class Sources(NamedTuple):
    own: Mapping[InstrumentKey, Instrument]
    datasets: Datasets
    today: str
    previous: str
    # Tokens that no master gives, such as a simulated broker's.
    tokens: Mapping[InstrumentKey, str]


class Dump(NamedTuple):
    """Flat buffers, which cross from a worker at once and give the collector nothing to scan."""

    csv: dict[str, bytes]
    # Each `EXCHANGE:SYMBOL` in order, where each starts, and its token.
    names: bytes
    starts: "array[int]"
    tokens: "array[int]"
    # Places in those, in the order of their tokens.
    by_token: "array[int]"

    def token_of(self, name: bytes) -> int | None:
        place = bisect_left(range(len(self.tokens)), name, key=self._name_at)
        return self.tokens[place] if place < len(self.tokens) and self._name_at(place) == name else None

    def key_of(self, token: int) -> InstrumentKey | None:
        rank = bisect_left(self.by_token, token, key=self.tokens.__getitem__)
        if rank == len(self.by_token) or self.tokens[self.by_token[rank]] != token:
            return None
        return cast("InstrumentKey", tuple(self._name_at(self.by_token[rank]).decode().split(":", 1)))

    def _name_at(self, place: int) -> bytes:
        return self.names[self.starts[place] : self.starts[place + 1]]


def made_up_token(key: InstrumentKey, tries: int = 0, *, is_index: bool = False) -> int:
    number = _MADE_UP + zlib.crc32(":".join(key).encode(), tries) % _MADE_UP
    return number << 8 | (INDICES if is_index else _SEGMENT_BYTES[key[0]])


def dump_of(sources: Sources) -> Dump:
    catalogue = Catalogue(*sources[:4])
    rows = {exchange: dict(_rows(sources, catalogue, exchange)) for exchange in SEGMENTS}
    tokens = _tokens({key: each for listed in rows.values() for key, each in listed.items()})
    return indexed(tokens, {exchange: _csv(listed, tokens, catalogue) for exchange, listed in rows.items()})


def given_token(sources: Sources, catalogue: Catalogue, key: InstrumentKey) -> int:
    """Its token from Kite, which is known without a look at any other instrument, or else 0."""
    kite, own = catalogue.masters.on(key[0]).get(KITE), sources.own.get(key)
    row = kite.named(key[1]) if kite and catalogue.masters.find(key) else None
    if row and not _has_expired(row, sources.today):
        return _usable(row.token, key, own or row)
    return _usable(sources.tokens.get(key), key, own) if own else 0


def indexed(tokens: Mapping[InstrumentKey, int], csvs: dict[str, bytes]) -> Dump:
    ordered = sorted((":".join(key).encode(), token) for key, token in tokens.items())
    return Dump(
        csvs,
        b"".join(name for name, _ in ordered),
        array("I", accumulate((len(name) for name, _ in ordered), initial=0)),
        array("I", (token for _, token in ordered)),
        array("I", sorted(range(len(ordered)), key=lambda place: ordered[place][1])),
    )


_Entry = tuple[Contract | Instrument, str | None]


def _rows(
    sources: Sources, catalogue: Catalogue, exchange: Exchange
) -> Iterator[tuple[InstrumentKey, _Entry]]:
    """A later one stands over an earlier one of its name, and keeps its token."""
    known: dict[InstrumentKey, str | None] = {}
    if exchange == VIX[0]:
        yield VIX, (_VIX, sources.tokens.get(VIX))
    for row, token in catalogue.masters.rows(exchange):
        if not _has_expired(row, sources.today):
            known[exchange, row.name] = token
            yield (exchange, row.name), (row, token)
    for key, own in sources.own.items():
        if key[0] == exchange:
            yield key, (own, known.get(key) or sources.tokens.get(key))


def _has_expired(row: Contract, today: str) -> bool:
    return "" < row.expiry < today


def _usable(text: str | None, key: InstrumentKey, row: Contract | Instrument) -> int:
    token = int(text) if text and text.isdecimal() and len(text) <= 10 else 0
    segment = INDICES if row.kind == "index" else _SEGMENT_BYTES[key[0]]
    return token if token & 0xFF == segment and token < 2**32 else 0


def _tokens(entries: Mapping[InstrumentKey, _Entry]) -> dict[InstrumentKey, int]:
    tokens: dict[InstrumentKey, int] = {}
    taken: set[int] = set()
    for key, (row, text) in entries.items():
        if (token := _usable(text, key, row)) and token not in taken:
            taken.add(tokens.setdefault(key, token))
    # Of two that clash, the one that expires first keeps its token, since new listings expire later.
    for key in sorted(entries.keys() - tokens.keys(), key=lambda key: (entries[key][0].expiry, key)):
        tries = 0
        while (token := made_up_token(key, tries, is_index=entries[key][0].kind == "index")) in taken:
            tries += 1
        taken.add(tokens.setdefault(key, token))
    return tokens


def _csv(
    entries: Mapping[InstrumentKey, _Entry], tokens: Mapping[InstrumentKey, int], catalogue: Catalogue
) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    lots: dict[tuple[str, str], int] = {}
    for key, (row, _) in entries.items():
        (exchange, symbol), lot, segment = key, row.lot or 1, str(key[0])
        if row.kind == "index":
            lot, segment = 0, "INDICES"
        elif row.kind != "equity":
            segment = f"{exchange}-{'FUT' if row.kind == 'future' else 'OPT'}"
            # The exchange's file can overrule a master, and does so for a whole expiry.
            if (series := (row.underlying, row.expiry)) not in lots:
                lots[series] = (catalogue.get(key) or row).lot or 1
            lot = 1 if exchange in COUNTED_IN_CONTRACTS else lots[series]
        what = tokens[key], tokens[key] >> 8, symbol, row.underlying, 0, row.expiry
        writer.writerow(
            (*what, row.strike / RUPEE, row.tick / RUPEE, lot, _TYPES[row.kind], segment, exchange)
        )
    return text.getvalue().encode()
