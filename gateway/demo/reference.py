"""The demo's invented reference data, which never goes stale. Loading a real file replaces its kind."""

import random
from collections.abc import Iterable, Iterator
from datetime import date, timedelta

from brokers.money import Money, to_money
from gateway.reference.datasets import SAMPLE, Dataset
from gateway.reference.records import (
    Banned,
    Bar,
    Delta,
    FreezeLimit,
    Kind,
    MarketWideLimit,
    PriceBand,
    Record,
    Sector,
)

TRADE_DATE = "2027-01-04"
HISTORY_DAYS = 510

_SECTORS = {"INFY": "Information Technology", "M&M": "Automobiles", "SAIL": "Metals"}
_CLOSES = {"INFY": "1500", "M&M": "3000", "SAIL": "100", "NIFTY": "26000"}
_DELTAS = {
    "NIFTY27JAN26000CE": 5_000,
    "NIFTY27JAN26500CE": 2_500,
    "SAIL27JAN100PE": -4_500,
    "SAIL27JAN110CE": 3_000,
}


def sample_datasets() -> Iterator[Dataset]:
    yield _sample("ban_list", [Banned("SAIL")], SAMPLE)
    yield _sample("deltas", (Delta("NFO", symbol, delta) for symbol, delta in _DELTAS.items()), SAMPLE)
    yield _sample("freeze_limits", [FreezeLimit("NIFTY", 1_800), FreezeLimit("SAIL", 188_000)])
    yield _sample("mwpl", [MarketWideLimit("SAIL", 200_000_000)])
    yield _sample("price_bands", (PriceBand(symbol, "EQ", None, None) for symbol in ("INFY", "M&M", "SAIL")))
    yield _sample("sectors", (Sector(*each) for each in _SECTORS.items()))
    for symbol, close in _CLOSES.items():
        yield _sample("price_history", _random_walk(symbol, to_money(close)), symbol)


def _sample(kind: Kind, records: Iterable[Record], scope: str = "") -> Dataset:
    return Dataset.of(kind, scope, TRADE_DATE, SAMPLE, records)


def _random_walk(symbol: str, close: Money) -> list[Bar]:
    draw, day = random.Random(symbol), date.fromisoformat(TRADE_DATE)  # noqa: S311
    bars: list[Bar] = []
    while len(bars) < HISTORY_DAYS:
        day -= timedelta(days=1)
        if day.weekday() < 5:
            bars.append(Bar(symbol, day.isoformat(), close, None))
            close = round(close * (1 + draw.gauss(0, 0.012)))
    return bars[::-1]
