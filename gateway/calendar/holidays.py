"""The holidays and special sessions that ship with Pehra. A year that is not listed is not covered."""

from datetime import date

from gateway.market.instruments import Segment
from gateway.reference.records import Holiday


def _listed(
    segment: Segment, year: int, days: str, *, morning: bool = True, evening: bool = True
) -> list[Holiday]:
    return [Holiday(segment, f"{year}-{day}", morning, evening, "") for day in days.split()]


# Primary: a copy of NSE's holiday file for 2026, less the dates that fall on a weekend.
_NATIONAL_2026 = "01-26 04-03 10-02 12-25"
_OTHER_2026 = "01-15 03-03 03-26 03-31 04-14 05-01 05-28 06-26 09-14 10-20 11-10 11-24"
_BANKS_2026 = "02-19 03-19 04-01 08-26"
# One secondary account: BSE's notice 20261222-8, as carried by exchange_calendars 4.13.5.
# No list for 2027 was found from NSE, or for currencies or commodities.
_EQUITY_2027 = "01-26 03-10 03-22 03-26 04-14 04-15 04-19 05-17 06-16 10-29"

HOLIDAYS = (
    *_listed("equity", 2026, f"{_NATIONAL_2026} {_OTHER_2026}"),
    *_listed("derivatives", 2026, f"{_NATIONAL_2026} {_OTHER_2026}"),
    *_listed("currency", 2026, f"{_NATIONAL_2026} {_OTHER_2026} {_BANKS_2026}"),
    # These are NSE's commodity holidays, and MCX is taken to keep the same.
    *_listed("commodity", 2026, _NATIONAL_2026),
    *_listed("commodity", 2026, _OTHER_2026, evening=False),
    *_listed("commodity", 2026, "01-01", morning=False),
    *_listed("equity", 2027, _EQUITY_2027),
    *_listed("derivatives", 2027, _EQUITY_2027),
)

# Weekend dates with a weekday's hours. Budget Sunday: NSE/CMTR/72349 and NSE/FAOP/71777, by several accounts.
# The hours of Muhurat trading (8 Nov 2026, and presumably 29 Oct 2027) were not found, so it needs an override.
WORKING_WEEKENDS: frozenset[tuple[Segment, date]] = frozenset(
    {("equity", date(2026, 2, 1)), ("derivatives", date(2026, 2, 1))}
)
