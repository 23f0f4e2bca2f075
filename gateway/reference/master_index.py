"""A broker's master for one exchange, with an index that finds a row without reading the others.

The index is made when the file is loaded and stored beside the rows, so a process has nothing to build or unpack.
"""

import struct
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from zlib import crc32

import msgspec
from msgspec.structs import replace

from gateway.reference.datasets import Dataset, Summary, Underlying
from gateway.reference.naming import names_for, terms_of
from gateway.reference.records import Contract, Kind

# An entry is a key's hash above a row's number.
_ROW_BITS = 32
_ROW_MASK = (1 << _ROW_BITS) - 1
_SPAN = struct.Struct("<II")

_decode_row = msgspec.msgpack.Decoder(Contract).decode


def master_dataset(scope: str, date: str, sha256: str, contracts: Sequence[Contract]) -> Dataset:
    names = names_for(scope.partition(":")[0], contracts)
    named = [replace(row, name=name) for row, name in zip(contracts, names, strict=True)]
    return indexed_dataset("instrument_master", scope, date, sha256, named)


def indexed_dataset(kind: Kind, scope: str, date: str, sha256: str, contracts: Sequence[Contract]) -> Dataset:
    dataset = Dataset.of(kind, scope, date, sha256, contracts)
    spans, entries, end = bytearray(), [], 0
    for number, raw in enumerate(dataset.raw.values()):
        start = dataset.content.index(bytes(raw), end)
        end = start + len(raw)
        spans += _SPAN.pack(start, end)
        entries += [_hashed(key) | number for key in _keys_of(_decode_row(raw))]
    index = struct.pack(f"<{len(entries)}Q", *sorted(entries))
    summary = Summary(_underlyings(contracts), memoryview(spans), memoryview(index))
    return replace(dataset, summary=msgspec.msgpack.encode(summary))


class Master:
    """Each look-up gives nothing if two rows answer to it. A share comes before an index of the same name."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.broker = dataset.scope.partition(":")[0]
        indexed = dataset if dataset.digest.entries else _indexed_now(dataset)
        self._content = memoryview(indexed.content)
        self._spans = indexed.digest.spans
        self._entries = indexed.digest.entries.cast("Q")

    @cached_property
    def names(self) -> list[str]:
        """Of all but indices. The first call reads every row, so make it on a thread."""
        return [row.name for row in self if row.kind != "index"]

    def named(self, name: str) -> Contract | None:
        return _only(self.all_named(name))

    def all_named(self, name: str) -> list[Contract]:
        return self._rows(f"name {name}")

    def with_terms(self, terms: str) -> Contract | None:
        return _only(self._rows(terms))

    def with_symbol(self, symbol: str) -> Contract | None:
        return _only(self._rows(f"symbol {symbol}"))

    def with_token(self, token: str) -> Contract | None:
        return _only(self._rows(f"token {token}"))

    def has_any_name_of(self, row: Contract) -> bool:
        """Whether any row here has its name, symbol, token or terms."""
        return any(map(self._rows, _keys_of(row)))

    def __iter__(self) -> Iterator[Contract]:
        return (_decode_row(self._content[start:end]) for start, end in _SPAN.iter_unpack(self._spans))

    def _rows(self, key: str) -> list[Contract]:
        lowest = _hashed(key)
        first = bisect_left(self._entries, lowest)
        entries = self._entries[first : bisect_left(self._entries, lowest + _ROW_MASK, first)]
        spans = {_SPAN.unpack_from(self._spans, (entry & _ROW_MASK) * _SPAN.size) for entry in entries}
        rows = (_decode_row(self._content[start:end]) for start, end in spans)
        return [row for row in rows if key in _keys_of(row)]


def _indexed_now(dataset: Dataset) -> Dataset:
    """For a master that was stored with no index. The result is kept with it, so that this is done once."""
    kept: dict[str, Dataset] = vars(dataset)
    if "indexed" not in kept:
        rows = msgspec.msgpack.decode(dataset.content, type=dict[str, Contract])
        kept["indexed"] = master_dataset(dataset.scope, dataset.date, dataset.sha256, list(rows.values()))
    return kept["indexed"]


def _keys_of(row: Contract) -> tuple[str, ...]:
    return f"name {row.name}", f"symbol {row.symbol}", f"token {row.token}", terms_of(row, row.name)


def _hashed(key: str) -> int:
    return crc32(key.encode(errors="replace")) << _ROW_BITS


def _only(rows: list[Contract]) -> Contract | None:
    if len(rows) > 1:
        rows = [row for row in rows if row.kind != "index"]
    return rows[0] if len(rows) == 1 else None


def _underlyings(contracts: Iterable[Contract]) -> dict[str, Underlying]:
    underlyings: defaultdict[str, Underlying] = defaultdict(Underlying)
    for contract in contracts:
        if contract.kind in ("equity", "index") or not contract.tradable:
            continue
        found = underlyings[contract.underlying]
        # Where expiries differ, the smallest freeze limit is safe. No one contract size is.
        found.lot = contract.lot if found.lot in (0, contract.lot) else -1
        if contract.kind == "future":
            found.future_expiries = sorted({*found.future_expiries, contract.expiry})
            found.future_freeze = min(filter(None, (found.future_freeze, contract.freeze)), default=0)
        elif contract.freeze:
            found.option_freeze = min(found.option_freeze or contract.freeze, contract.freeze)
    return dict(underlyings)
