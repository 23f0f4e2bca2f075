"""Quotes in Kite's words."""

import time
import zlib
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

from brokers.sim.clock import indian_time
from brokers.sim.config import Instrument
from brokers.sim.market import Quote

_SEGMENTS = {"NSE": 1, "NFO": 2, "CDS": 3, "BSE": 4, "BFO": 5, "BCD": 6, "MCX": 7}
_CIRCUIT_BAND = Decimal("0.20")


def instrument_token(exchange: str, symbol: str) -> int:
    """A number that depends on the name alone. Its low byte is the segment, as at Kite."""
    return (zlib.crc32(symbol.encode()) & 0x7FFFFF) << 8 | _SEGMENTS.get(exchange, 0)


def quote_row(instrument: Instrument, quote: Quote) -> dict[str, object]:
    now = indian_time(int(time.time()))
    last, close, tick = quote.last_price, quote.close_price, instrument.tick
    # The band follows the quote, so a test can move a price any distance and still trade at it.
    lower = (last * (1 - _CIRCUIT_BAND) / tick).quantize(1, ROUND_CEILING) * tick
    upper = (last * (1 + _CIRCUIT_BAND) / tick).quantize(1, ROUND_FLOOR) * tick
    return {
        "instrument_token": instrument_token(instrument.exchange, instrument.symbol),
        "timestamp": now,
        "last_trade_time": now,
        "last_price": last,
        "net_change": last - close,
        "lower_circuit_limit": lower,
        "upper_circuit_limit": upper,
        "ohlc": {"open": close, "high": max(last, close), "low": min(last, close), "close": close},
    }
