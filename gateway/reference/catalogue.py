"""Every instrument as it stands on one trade date, put together from the loaded files when first asked for."""

from collections.abc import Iterator, Mapping
from datetime import date
from typing import Any, Literal, TypeAlias, TypeVar, cast

from msgspec.structs import replace

from brokers.model import Exchange, InstrumentKey
from gateway.market.instruments import Instrument, Segment, Surveillance
from gateway.reference import records
from gateway.reference.datasets import Dataset, Datasets, Lookup, Underlying, for_day
from gateway.reference.freshness import is_current
from gateway.reference.masters import Masters
from gateway.reference.naming import INDICES, KITE

SEGMENTS: dict[Exchange, Segment] = {
    "NSE": "equity",
    "BSE": "equity",
    "NFO": "derivatives",
    "BFO": "derivatives",
    "CDS": "currency",
    "BCD": "currency",
    "MCX": "commodity",
}
_TRADE_FOR_TRADE = frozenset({"BE", "BZ", "ST", "SZ"})

Row = TypeVar("Row")
Standing: TypeAlias = Literal["listed", "stale", "absent"]


class Catalogue(Mapping[InstrumentKey, Instrument]):
    """The firm's own entries stand over the master's."""

    def __init__(
        self, own: Mapping[InstrumentKey, Instrument], datasets: Datasets, today: str, previous: str
    ) -> None:
        self.today = today
        self.previous = previous
        self._own = own
        self._datasets = datasets
        self._built: dict[InstrumentKey, Instrument] = {}
        self.masters = Masters(own, datasets, today, previous)
        self._standings: dict[tuple[str, InstrumentKey], Standing] = {}
        self._other_masters = [
            each for (kind, _), each in sorted(datasets.items()) if kind == "instrument_master"
        ]
        deltas = datasets.get(("deltas", today)) or for_day(datasets, "deltas", previous)
        self._deltas = Lookup(deltas, records.Delta)
        self._count = len(own) + sum(each.rows for each in self._other_masters)

    def banned_on(self, day: str) -> Mapping[str, object] | None:
        """None if that day's list is not loaded."""
        found = for_day(self._datasets, "ban_list", day)
        return found.raw if found else None

    def standing_at(self, broker: str, key: InstrumentKey) -> Standing:
        """Whether the broker's own master lists a known instrument."""
        if (broker, key) not in self._standings:
            self._standings[broker, key] = self._standing_at(broker, key)
        return self._standings[broker, key]

    def knows(self, name: str) -> bool:
        """Whether it is a symbol or an underlying on any exchange."""
        symbols = (name, *(f"{name}-{series}" for series in (*_TRADE_FOR_TRADE, "SM")))
        keys = ((exchange, symbol) for exchange in SEGMENTS for symbol in symbols)
        return (
            any(key in self for key in keys)
            or any(name in each.underlyings for each in self._other_masters)
            or self._has_derivatives(name)
        )

    def get(self, key: InstrumentKey, default: Any = None) -> Any:
        if key not in self._built:
            base = self._own.get(key) or self._from_master(key)
            if base is None:
                return default
            self._built[key] = self._share(base) if base.kind == "equity" else self._derivative(base)
        return self._built[key]

    def __getitem__(self, key: InstrumentKey) -> Instrument:
        if (found := self.get(key)) is None:
            raise KeyError(key)
        return cast("Instrument", found)

    def __contains__(self, key: Any) -> bool:
        return key in self._built or (len(key) == 2 and self.get(key) is not None)

    def __iter__(self) -> Iterator[InstrumentKey]:
        yield from self._own
        for exchange in SEGMENTS:
            keys = ((exchange, row.name) for row, _ in self.masters.rows(exchange) if row.kind != "index")
            yield from (key for key in keys if key not in self._own and key in self)

    def __len__(self) -> int:
        """At most this many, which is all that its callers need and takes no scan."""
        return self._count

    def _standing_at(self, broker: str, key: InstrumentKey) -> Standing:
        if broker == KITE and key in self._own:
            return "listed"
        master = next(
            (each for each in self.masters.of(broker, key[0]) if self.masters.row_in(each, key)), None
        )
        if master is None:
            # Kite's orders need no token, so an exit can go whatever its master lacks.
            return "stale" if broker == KITE else "absent"
        return "listed" if master in self.masters.current else "stale"

    def _from_master(self, key: InstrumentKey) -> Instrument | None:
        master, row = self.masters.find(key) or (None, None)
        if master is None or row is None or row.kind == "index":
            return None
        what = row.exchange, row.name, row.kind, SEGMENTS[row.exchange], row.underlying
        on_index = row.kind != "equity" and row.underlying in INDICES
        terms = row.tick, row.lot or None, row.tradable, row.expiry, row.strike
        token = row.token if master.broker == KITE else None
        return Instrument(*what, on_index, *terms, token=token, listed=master in self.masters.current)

    def _share(self, base: Instrument) -> Instrument:
        name = base.underlying
        named_series = base.symbol.removeprefix(name).lstrip("-")
        bands = self._lookup("price_bands", records.PriceBand)
        # The exchange can move a share between these series before the broker renames it.
        tried = (
            (named_series, *records.SHARE_SERIES)
            if named_series in ("", *records.SHARE_SERIES)
            else (named_series,)
        )
        band = next((found for series in tried if (found := bands.get(f"{name} {series}"))), None)
        series = band.series if band else named_series or "EQ"
        watched = self._lookup("asm_list", records.Surveilled)
        is_esm, gsm_stage = watched.get(f"{name} ESM") is not None, band.gsm_stage if band else None
        surveillance = Surveillance(
            current=self._is_current(bands.dataset),
            on_list=band is not None,
            trade_for_trade=bool(_TRADE_FOR_TRADE & {series, named_series})
            or is_esm
            or (gsm_stage or 0) >= 2,
            gsm_stage=gsm_stage,
            asm=is_esm or watched.get(f"{name} ASM") is not None,
            asm_current=watched.dataset is None or self._is_current(watched.dataset),
        )
        is_nse = base.exchange == "NSE"
        security = self._lookup("security_list", records.Security).get(f"{name} {series}") if is_nse else None
        return replace(
            base,
            lot=max(base.lot or 1, security.lot) if security else base.lot,
            surveillance=surveillance,
            band_percent=band.percent if band and is_nse and surveillance.current else None,
            previous_close=self._previous_close(base.exchange, f"{name} {series}"),
            has_derivatives=self._has_derivatives(name),
            delta=records.WHOLE_DELTA,
            sector=self._sector(name),
        )

    def _derivative(self, base: Instrument) -> Instrument:
        summaries = [
            (master, found)
            for master in self._other_masters
            if master.scope.endswith(f":{base.exchange}")
            and (found := master.underlyings.get(base.underlying))
        ]
        sizes = self._lookup("contract_sizes", records.ContractSize)
        size = sizes.get(f"{base.exchange}:{base.underlying}")
        freeze, source = self._freeze(base, summaries, size, sizes.dataset)
        expiries = {expiry for _, found in summaries for expiry in found.future_expiries}
        limits = self._lookup("mwpl", records.MarketWideLimit)
        limit = limits.get(base.underlying) if self._is_current(limits.dataset) else None
        delta = self._deltas.get(f"{base.exchange}:{base.symbol}")
        return replace(
            base,
            lot=self._lot(base, summaries, size),
            days_to_expiry=(date.fromisoformat(base.expiry) - date.fromisoformat(self.today)).days
            if base.expiry
            else None,
            expiry_rank=sum(self.today <= expiry < base.expiry for expiry in expiries),
            freeze=freeze,
            freeze_current=self._is_current(source),
            delta=records.WHOLE_DELTA
            if base.kind == "future"
            else _plausible(base, delta.delta if delta else None),
            mwpl=limit.shares if limit else None,
            sector=self._sector(base.underlying),
        )

    def _lot(
        self, base: Instrument, summaries: list[tuple[Dataset, Underlying]], size: records.ContractSize | None
    ) -> int | None:
        if base.segment != "derivatives":
            agreed = {found.lot for _, found in summaries if found.lot}
            return (
                size.units
                if size
                else base.lot or (max(agreed) if len(agreed) == 1 and max(agreed) > 0 else None)
            )
        lots = self._lookup("lot_sizes", records.LotSizes)
        master = next((each.dataset for each in self.masters.on(base.exchange).values()), None)
        row = lots.get(base.underlying) if base.exchange == "NFO" else None
        # The exchange's file is the authority, unless the master is the newer of the two.
        is_newer = lots.dataset is not None and (master is None or lots.dataset.date >= master.date)
        return (row.lots.get(base.expiry[:7]) if row and is_newer else None) or base.lot

    def _freeze(
        self,
        base: Instrument,
        summaries: list[tuple[Dataset, Underlying]],
        size: records.ContractSize | None,
        sizes: Dataset | None,
    ) -> tuple[int | None, Dataset | None]:
        """From the newest source, a current one before a stale one. On one date, the first listed wins."""
        limits = self._lookup("freeze_limits", records.FreezeLimit)
        row = limits.get(base.underlying) if base.exchange == "NFO" else None
        offers = [
            (row.quantity if row else 0, limits.dataset),
            (size.freeze if size else 0, sizes),
            *(
                (found.option_freeze if base.is_option else found.future_freeze, master)
                for master, found in summaries
            ),
        ]
        known = [(quantity, source) for quantity, source in offers if quantity and source]
        if not known:
            return None, None
        return max(known, key=lambda offer: (self._is_current(offer[1]), offer[1].date))

    def _previous_close(self, exchange: Exchange, key: str) -> int | None:
        closes = self._lookup("bhavcopy", records.Close, exchange)
        row = closes.get(key)
        if row is None or closes.dataset is None or closes.dataset.date < self.previous:
            return None
        return row.previous_close if closes.dataset.date == self.today else row.close

    def _has_derivatives(self, name: str) -> bool:
        return (
            any(
                name in each.underlyings
                for each in self._other_masters
                if each.scope.endswith((":NFO", ":BFO"))
            )
            or any(
                name in found.raw
                for kind in ("lot_sizes", "freeze_limits")
                if (found := self._datasets.get((kind, "")))
            )
            or any(each.underlying == name and each.kind != "equity" for each in self._own.values())
        )

    def _sector(self, name: str) -> str | None:
        row = self._lookup("sectors", records.Sector).get(name)
        return row.sector if row else None

    def _lookup(self, kind: records.Kind, shape: type[Row], scope: str = "") -> Lookup[Row]:
        return Lookup(self._datasets.get((kind, scope)), shape)

    def _is_current(self, dataset: Dataset | None) -> bool:
        return dataset is not None and is_current(dataset, self.today, self.previous)


def _plausible(option: Instrument, delta: int | None) -> int | None:
    """A delta with the wrong sign would turn a hedge into its opposite."""
    return delta if delta is not None and (delta >= 0 if option.kind == "call" else delta <= 0) else None
