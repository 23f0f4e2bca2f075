"""Each symbol's history of daily closes, as files add to it."""

import re
from collections.abc import Iterable, Sequence
from pathlib import PurePath

from gateway.reference.datasets import SAMPLE, Dataset, Datasets, Lookup
from gateway.reference.records import SHARE_SERIES, Bar, Close, Unreadable

DAYS_KEPT = 520

_CAPITALS = re.compile(r"(?<![A-Za-z0-9])[A-Z0-9&-]*[A-Z][A-Z0-9&-]*(?:_[A-Z][A-Z0-9]*)*(?![A-Za-z0-9])")


def with_bars(stored: Datasets, symbol: str, bars: Sequence[Bar], sha256: str) -> Dataset:
    """A day with no trade is a holiday that the publisher filled in. Intraday bars only fill gaps."""
    has_volumes = any(bar.volume for bar in bars)
    new = {bar.date: Bar(symbol, bar.date, bar.close, None) for bar in bars if bar.volume or not has_volumes}
    old = stored.get(("price_history", symbol))
    kept = {bar.date: bar for bar in Lookup(old, Bar).all()} if old and old.sha256 != SAMPLE else {}
    is_intraday = len(bars) > 2 * len(new)
    merged = new | kept if is_intraday else kept | new
    days = sorted(merged)[-DAYS_KEPT:]
    return Dataset.of("price_history", symbol, days[-1], sha256, (merged[day] for day in days))


def extended_by(
    stored: Datasets, exchange: str, date: str, rows: Iterable[Close], sha256: str
) -> list[Dataset]:
    """Only histories that were loaded grow. An index gets its close from its derivatives' rows."""
    if exchange == "NSE":
        prices = {row.symbol: row.close for row in rows if row.series in SHARE_SERIES}
    else:
        prices = {row.underlying: row.underlying_price for row in rows}
    return [
        with_bars(stored, symbol, [Bar(symbol, date, price, None)], sha256)
        for symbol, price in prices.items()
        if price > 0
        and (old := stored.get(("price_history", symbol)))
        and old.sha256 != SAMPLE
        and old.date < date
    ]


def symbol_in_name(name: str, stored: Datasets, own_underlyings: Iterable[str]) -> str:
    """The one word in capitals. An underscore in it may stand for an ampersand or a hyphen, as in M_M."""
    words = _CAPITALS.findall(PurePath(name).name.partition(".")[0])
    if len(words) == 1 and "_" in words[0]:
        masters = (each.raw for (kind, _), each in stored.items() if kind == "instrument_master")
        known = set(own_underlyings).union(*masters)
        words = [word for word in (words[0].replace("_", sign) for sign in "&-") if word in known]
    if len(words) != 1:
        raise Unreadable(
            "This price history does not name its symbol, and nor does its name. Give it with --symbol."
        )
    return str(words[0])
