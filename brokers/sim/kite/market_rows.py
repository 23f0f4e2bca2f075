"""Quotes in Kite's words."""

import time
import zlib
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

from brokers.sim.clock import indian_time
from brokers.sim.config import Instrument
from brokers.sim.market import Quote
from brokers.sim.records import ZERO

_SEGMENTS = {"NSE": 1, "NFO": 2, "CDS": 3, "BSE": 4, "BFO": 5, "BCD": 6, "MCX": 7}
_CIRCUIT_BAND = Decimal("0.20")
_OPTION_RISE_MAX = 10


def instrument_token(exchange: str, symbol: str) -> int:
    """A number that depends on the name alone. Its low byte is the segment, as at Kite."""
    return (zlib.crc32(symbol.encode()) & 0x7FFFFF) << 8 | _SEGMENTS.get(exchange, 0)


def quote_row(instrument: Instrument, quote: Quote) -> dict[str, object]:
    now = indian_time(int(time.time()))
    last, close = quote.last_price, quote.close_price
    row: dict[str, object] = {
        "instrument_token": instrument_token(instrument.exchange, instrument.symbol),
        "timestamp": now,
        "last_trade_time": now,
        "last_price": last,
        "net_change": last - close,
        "ohlc": {"open": close, "high": max(last, close), "low": min(last, close), "close": close},
    }
    lower, upper = _band(instrument, last)
    if lower := lower if quote.lower_limit is None else quote.lower_limit:
        row["lower_circuit_limit"] = lower
    if upper := upper if quote.upper_limit is None else quote.upper_limit:
        row["upper_circuit_limit"] = upper
    return row


def _band(instrument: Instrument, last: Decimal) -> tuple[Decimal, Decimal]:
    """The band follows the quote, so a test can move a price any distance and still trade at it."""
    tick = instrument.tick
    if instrument.kind == "index":
        return ZERO, ZERO
    if instrument.is_option:
        return tick, (last * _OPTION_RISE_MAX / tick).quantize(1, ROUND_CEILING) * tick
    lower = (last * (1 - _CIRCUIT_BAND) / tick).quantize(1, ROUND_CEILING) * tick
    return lower, (last * (1 + _CIRCUIT_BAND) / tick).quantize(1, ROUND_FLOOR) * tick
