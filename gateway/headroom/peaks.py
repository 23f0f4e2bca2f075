"""The busiest second of each recent minute, for one client's requests under the generic algo ID."""

from collections.abc import Collection
from dataclasses import dataclass, field

import msgspec

from audit.query import Filter, where
from audit.store import TABLE
from gateway.background import Background
from gateway.calendar.times import MINUTE_MS
from gateway.clock import Clock, from_ms
from gateway.errors import Unavailable
from gateway.evidence.lanes import Lane
from gateway.journal.records import DECISION
from gateway.live.books import LiveBook
from gateway.overview.shared import Reading, Shared
from gateway.refusals import Refused

MINUTES = 30
REREAD_MS = 15_000
# A request is in the book a moment before it is in the journal.
LAG_MS = 5_000
CLIENTS_KEPT_MAX = 500

# It reads no record's body, which keeps it cheap in a large journal.
_QUERY = """
SELECT intDiv(us, 60000000) AS minute, max(rolling) AS peak FROM (
    SELECT us, count() OVER (PARTITION BY algo_id ORDER BY us RANGE BETWEEN 999999 PRECEDING AND CURRENT ROW) AS rolling
    FROM (
        SELECT DISTINCT toUnixTimestamp64Micro(at) AS us, writer, seq, algo_id FROM {table}
        WHERE {where} AND algo_id IN {{generic:Array(String)}}))
GROUP BY minute"""


# By minutes since 1970. One that is absent had no request.
Peaks = dict[int, int]


@dataclass(frozen=True)
class RatePeaks:
    """Viewers share each client's figures."""

    lane: Lane
    background: Background
    clock: Clock
    generic_algo_ids: Collection[str]
    _kept: dict[str, Shared[Peaks]] = field(default_factory=dict)

    async def of(self, book: LiveBook) -> Reading[Peaks]:
        if book.client_id not in self._kept:
            if len(self._kept) >= CLIENTS_KEPT_MAX:
                del self._kept[next(iter(self._kept))]
            read = _Follower(self, book).read
            self._kept[book.client_id] = Shared(read, lambda _: REREAD_MS, self.background, self.clock)
        return await self._kept[book.client_id].get()

    async def since(self, client_id: str, first_minute: int) -> Peaks:
        # A second that ends in the first minute can begin before it.
        since = from_ms(first_minute * MINUTE_MS - 1_000)
        condition, parameters = where(Filter([DECISION], client_id, verdict="allow", since=since))
        parameters["generic"] = list(self.generic_algo_ids)
        try:
            async with self.lane.reader() as reader:
                query = _QUERY.format(table=TABLE, where=condition)
                rows = list(
                    map(msgspec.json.decode, await reader.select(["minute", "peak"], query, parameters))
                )
        except Refused:
            raise Unavailable("journal", "it is too busy") from None
        return {row["minute"]: row["peak"] for row in rows if row["minute"] >= first_minute}


class _Follower:
    """Reads only new minutes, and nothing once two reads in a row have found the book as it still is."""

    def __init__(self, source: RatePeaks, book: LiveBook) -> None:
        self._source = source
        self._book = book
        self._peaks: Peaks = {}
        self._read_ms = 0
        self._editions: tuple[tuple[int, int], ...] = ()

    async def read(self) -> Peaks:
        now_ms, edition = self._source.clock.now_ms(), self._book.edition
        if self._editions != (edition, edition):
            oldest = now_ms // MINUTE_MS - MINUTES
            first = max(oldest, (self._read_ms - LAG_MS) // MINUTE_MS)
            new = await self._source.since(self._book.client_id, first)
            self._peaks = {minute: peak for minute, peak in self._peaks.items() if minute >= oldest} | new
            self._read_ms, self._editions = now_ms, (*self._editions[-1:], edition)
        return self._peaks
