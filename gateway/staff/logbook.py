"""Journals sign-ins. None waits for a journal that is down, since whoever must engage a kill must get in."""

from audit.writer import JournalWriter
from gateway.clock import Clock
from gateway.journal.records import Origin, staff_entry
from gateway.staff.person import NOBODY

PERIOD_SECONDS = 900
FAILURES_RECORDED_MAX = 100


class Logbook:
    def __init__(self, journal: JournalWriter, clock: Clock) -> None:
        self._journal = journal
        self._clock = clock
        self._recorded = 0
        self._only_counted = 0

    async def succeeded(self, origin: Origin, method: str, **details: object) -> None:
        entry = staff_entry("signed_in", self._clock.now(), origin, "", method=method, **details)
        await self._journal.write_or_spool(entry)

    def failed(self, name: str | None, cause: str, address: str, trace_id: str) -> None:
        """`name` is None if it is nobody's. Those, and all past a bound, are only counted."""
        if name is None or self._recorded >= FAILURES_RECORDED_MAX:
            self._only_counted += 1
            return
        self._recorded += 1
        origin = Origin(NOBODY, address, trace_id)
        self._journal.append(staff_entry("sign_in_failed", self._clock.now(), origin, cause, name=name))

    async def close_period(self) -> None:
        if count := self._only_counted:
            origin = Origin(NOBODY, "", "")
            self._journal.append(
                staff_entry("sign_in_failures_counted", self._clock.now(), origin, "", count=count)
            )
        self._recorded = self._only_counted = 0
