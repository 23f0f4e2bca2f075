"""What the calendar needs to know about an instrument."""

from datetime import date
from functools import lru_cache

from gateway.calendar.calendar import Traits
from gateway.market.instruments import Instrument


@lru_cache(maxsize=8_192)
def traits_of(instrument: Instrument) -> Traits:
    expiry = date.fromisoformat(instrument.expiry) if instrument.expiry else None
    what = instrument.segment, instrument.kind, instrument.underlying
    return Traits(*what, instrument.has_derivatives, instrument.on_index, expiry, instrument.expiry_rank)
