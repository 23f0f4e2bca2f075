"""Instruments and times for the calendar's tests, worked out without the calendar's own arithmetic."""

from datetime import date, datetime

from gateway.calendar.calendar import BrokerHours, Calendar, Traits

SHARE = Traits("equity", "equity")
FO_SHARE = Traits("equity", "equity", has_derivatives=True)
FUTURE = Traits("derivatives", "future", "NIFTY", on_index=True)
OPTION = Traits("derivatives", "call", "NIFTY", on_index=True)
USDINR = Traits("currency", "future", "USDINR")
GOLD = Traits("commodity", "future", "GOLDM")
COTTON = Traits("commodity", "future", "COTTONCNDY")
MENTHA = Traits("commodity", "future", "MENTHAOIL")


def ms(day, time):
    return int(datetime.fromisoformat(f"{day}T{time}+05:30").timestamp()) * 1000


def expiring(traits, day, **changes):
    return traits._replace(expiry=date.fromisoformat(day), **changes)


def calendar(holidays=(), overrides=(), **broker):
    return Calendar(holidays, overrides, BrokerHours(**broker))
