"""What does not stop the gateway now, but denies some orders or soon will."""

from collections.abc import Iterable, Iterator
from datetime import date

from gateway.directory.directory import Directory
from gateway.reference.catalogue import SEGMENTS
from gateway.reference.freshness import shortcomings
from gateway.rules.limits import DEFAULTS, OUTSIDE_POLICY

CALENDAR_NOTICE_DAYS = 42

_OPTIONAL = OUTSIDE_POLICY | {"approval_value"}
_WITHOUT_DEFAULT = [name for name, value in DEFAULTS if value is None and name not in _OPTIONAL]


def warnings_for(directory: Directory, refresh_failures: Iterable[str]) -> list[str]:
    catalogue = directory.instruments
    stale = shortcomings(directory.datasets, catalogue.today, catalogue.previous)
    return [*_calendar_warnings(directory), *stale, *_limit_warnings(directory), *refresh_failures]


def _calendar_warnings(directory: Directory) -> Iterator[str]:
    today = directory.instruments.today
    in_use = {segment for client in directory.clients.values() for segment in client.segments} | {"equity"}
    for segment in dict.fromkeys(each for each in SEGMENTS.values() if each in in_use):
        until = directory.calendar.covered_until(segment, today)
        if until is None:
            yield f"The calendar does not cover {today} for {segment}, so its orders are denied. Load the holidays."
        elif (date.fromisoformat(until) - date.fromisoformat(today)).days <= CALENDAR_NOTICE_DAYS:
            yield f"The calendar for {segment} ends on {until}. Load the next year's holidays before then."


def _limit_warnings(directory: Directory) -> Iterator[str]:
    firm = directory.limit_layers.get(("firm", ""), DEFAULTS)
    if unset := [name for name in _WITHOUT_DEFAULT if getattr(firm, name) is None]:
        yield f"The firm has not set {', '.join(unset)}. New risk is denied for a client that lacks one."
