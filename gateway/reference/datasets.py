"""How reference data is stored: one row for each kind and scope, so that a load is one atomic write."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Raw, Struct

from gateway.reference.records import Contract, Kind, Record

# In place of a file's hash, on a demo's invented data.
SAMPLE = "sample"

Row = TypeVar("Row")

_decode_rows = msgspec.msgpack.Decoder(dict[str, Raw]).decode
_KEYS: dict[Kind, Callable[[Any], str]] = {
    "instrument_master": lambda row: _contract_key(row),
    "dropped_contracts": lambda row: _contract_key(row),
    "price_bands": lambda row: f"{row.symbol} {row.series}",
    "security_list": lambda row: f"{row.symbol} {row.series}",
    "bhavcopy": lambda row: f"{row.symbol} {row.series}".strip(),
    "holidays": lambda row: row.date,
    "price_history": lambda row: row.date,
    "deltas": lambda row: f"{row.exchange}:{row.symbol}",
    "contract_sizes": lambda row: f"{row.exchange}:{row.underlying}",
    "asm_list": lambda row: f"{row.symbol} {row.measure}",
}


class Underlying(Struct, array_like=True):
    """What a master's contracts on one underlying have in common, so that no lookup has to scan them."""

    future_expiries: list[str] = []
    future_freeze: int = 0
    option_freeze: int = 0
    lot: int = 0


class Summary(Struct, array_like=True):
    """What is stored beside a master's rows. `master_index` gives the layout of the two buffers."""

    underlyings: dict[str, Underlying]
    spans: memoryview = memoryview(b"")
    entries: memoryview = memoryview(b"")


class Dataset(Struct, frozen=True, dict=True):
    kind: Kind
    scope: str
    # The trade date that the file names or its expired contracts imply, or else the one on which it was loaded.
    date: str
    sha256: str
    rows: int
    # MessagePack: each record by its key.
    content: bytes
    # MessagePack: a master's `Summary`, or only its underlyings.
    summary: bytes = b""

    @classmethod
    def of(cls, kind: Kind, scope: str, date: str, sha256: str, records: Iterable[Record]) -> "Dataset":
        keyed = {key_of(kind, record): record for record in records}
        return cls(kind, scope, date, sha256, len(keyed), msgspec.msgpack.encode(keyed))

    @cached_property
    def raw(self) -> dict[str, Raw]:
        return _decode_rows(self.content)

    @cached_property
    def digest(self) -> Summary:
        found = _decode_summary(self.summary) if self.summary else {}
        return found if isinstance(found, Summary) else Summary(found)

    @property
    def underlyings(self) -> dict[str, Underlying]:
        return self.digest.underlyings


_decode_summary = msgspec.msgpack.Decoder(Summary | dict[str, Underlying]).decode

Datasets = Mapping[tuple[str, str], Dataset]


class Lookup(Generic[Row]):
    """A dataset's records, each decoded only when asked for. With no dataset, it is empty."""

    def __init__(self, dataset: Dataset | None, shape: type[Row]) -> None:
        self.dataset = dataset
        self._raw = dataset.raw if dataset else {}
        self._decode = msgspec.msgpack.Decoder(shape).decode

    def get(self, key: str) -> Row | None:
        raw = self._raw.get(key)
        return None if raw is None else self._decode(raw)

    def all(self) -> list[Row]:
        return [self._decode(raw) for raw in self._raw.values()]


def for_day(datasets: Datasets, kind: Kind, day: str) -> Dataset | None:
    """A list that holds for one date. A demo's sample stands in only until the first real one's date."""
    if found := datasets.get((kind, day)):
        return found
    sample = datasets.get((kind, SAMPLE))
    real_dates = (scope for each_kind, scope in datasets if each_kind == kind and scope != SAMPLE)
    return sample if sample and all(day < each for each in real_dates) else None


def key_of(kind: Kind, record: Any) -> str:
    if kind in _KEYS:
        return _KEYS[kind](record)
    return str(getattr(record, "symbol", None) or record.underlying)


def _contract_key(row: Contract) -> str:
    """The symbol that an order gives. An index, or a series that the symbol leaves out, is kept apart from it."""
    if row.kind == "index":
        return f"{row.symbol} (index)"
    is_named = row.series in ("", "EQ") or row.symbol.endswith(f"-{row.series}")
    return row.symbol if is_named else f"{row.symbol} ({row.series})"
