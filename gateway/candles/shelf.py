"""Stores candles in a table of their own, on a connection of their own. Nothing waits for a write."""

import asyncio
import shutil
from collections import deque
from itertools import islice
from pathlib import Path
from time import monotonic
from typing import TypeAlias

import msgspec
import structlog

from audit.store import Connection, JournalDown
from gateway.candles.bars import Batch, SeriesKey
from gateway.strategies.indicators.candle import MINUTES, Candle

TABLE = "candles"
KEPT_DAYS = 150
FLUSH_SECONDS = 2
# After a failed read, so that a queue of them does not wait out a time-out each.
REST_SECONDS = 10
ROWS_AT_ONCE = 5_000
UNSTORED_MAX = 200_000
# The journal shares an embedded ClickHouse's disk, and has the first call on it.
FREE_BYTES_MIN = 1 << 30

# Of two rows for one bar, the higher rank stands.
GAP, FROM_BROKER, FROM_FEED = 0, 1, 2

# Candles can be had again, so they are not synced, and no number of damaged parts may stop ClickHouse opening.
_CREATE = f"""
CREATE TABLE IF NOT EXISTS {TABLE} (
    exchange LowCardinality(String),
    symbol LowCardinality(String),
    minutes UInt8,
    start_ms Int64 CODEC(DoubleDelta, LZ4),
    slot UInt16,
    open Int64 CODEC(Delta, LZ4),
    high Int64 CODEC(Delta, LZ4),
    low Int64 CODEC(Delta, LZ4),
    close Int64 CODEC(Delta, LZ4),
    volume Int64,
    rank UInt8
) ENGINE = ReplacingMergeTree(rank) PARTITION BY toYYYYMM(toDateTime(intDiv(start_ms, 1000), 'UTC'))
ORDER BY (exchange, symbol, minutes, start_ms)
TTL toDateTime(intDiv(start_ms, 1000), 'UTC') + INTERVAL {KEPT_DAYS} DAY
SETTINGS ttl_only_drop_parts = 1, old_parts_lifetime = 30, max_bytes_to_merge_at_max_space_in_pool = 67108864,
    max_suspicious_broken_parts = 1000000, max_suspicious_broken_parts_bytes = 1099511627776
"""
_READ = f"""
SELECT toString([start_ms, slot, open, high, low, close, volume, rank]) AS bar FROM {TABLE}
WHERE exchange = {{exchange:String}} AND symbol = {{symbol:String}} AND minutes = {{minutes:UInt8}}
    AND start_ms BETWEEN {{first:Int64}} AND {{last:Int64}}
"""  # noqa: S608

_Row: TypeAlias = tuple[str, str, int, int, int, int, int, int, int, int, int]
_Stored: TypeAlias = tuple[int, int, int, int, int, int, int, int]
_decode = msgspec.json.Decoder(_Stored).decode_lines
_encode = msgspec.json.Encoder().encode_lines

log = structlog.get_logger()


class Shelf:
    def __init__(self, connection: Connection, folder: Path | None) -> None:
        """`folder` is on the disk of an embedded ClickHouse."""
        self.problem: str | None = None
        self.has_work = asyncio.Event()
        self._connection = connection
        self._folder = folder
        self._has_table = False
        self._rest_until = 0.0
        self._unstored: deque[_Row] = deque(maxlen=UNSTORED_MAX)
        # The maker may not have stored these yet.
        self._latest: dict[SeriesKey, Candle] = {}
        # So that a crowd of reads leaves room for a write, and none times out in the queue.
        self._reading = asyncio.Lock()

    def take(self, batch: Batch, *, is_own: bool) -> None:
        self._latest = {(each.instrument, each.timeframe): each.candle for each in batch.bars}
        if is_own:
            self._unstored.extend(_row(series, candle, FROM_FEED) for series, candle in self._latest.items())
            self.has_work.set()

    def add_past(self, series: SeriesKey, candles: list[Candle]) -> None:
        self._unstored.extend(_row(series, candle, FROM_BROKER) for candle in candles)
        self.has_work.set()

    async def read(self, series: SeriesKey, first_ms: int, last_ms: int) -> dict[int, Candle]:
        """By their starts. While ClickHouse is down, none is found."""
        async with self._reading:
            rows = await self._rows(series, first_ms, last_ms) if monotonic() >= self._rest_until else []
        found = {row[0]: Candle(*row[:7], gap=row[7] == GAP) for row in sorted(rows, key=lambda row: row[7])}
        latest = self._latest.get(series)
        if latest and not (latest.gap and latest.start_ms in found):
            found[latest.start_ms] = latest
        return found

    async def turn(self) -> None:
        """The pause gathers rows, and leaves the moment of a close to the orders that it fires."""
        await self.has_work.wait()
        await asyncio.sleep(FLUSH_SECONDS)
        await self.flush()

    async def flush(self) -> None:
        try:
            while self._unstored:
                if self._folder and shutil.disk_usage(self._folder).free < FREE_BYTES_MIN:
                    self._note("the disk is nearly full")
                    return
                await self._store(list(islice(self._unstored, ROWS_AT_ONCE)))
        except JournalDown as error:
            self._note(str(error))
        else:
            self.problem = None
            self.has_work.clear()

    async def _rows(self, series: SeriesKey, first_ms: int, last_ms: int) -> list[_Stored]:
        (exchange, symbol), timeframe = series
        asked = {"exchange": exchange, "symbol": symbol, "minutes": MINUTES[timeframe]}
        try:
            await self._make_table()
            lines = await self._connection.lines("bar", _READ, asked | {"first": first_ms, "last": last_ms})
            return _decode(b"\n".join(lines))
        except (JournalDown, msgspec.DecodeError) as error:
            self._note(str(error))
            self._rest_until = monotonic() + REST_SECONDS
            return []

    async def _store(self, rows: list[_Row]) -> None:
        await self._make_table()
        await self._connection.command(
            f"INSERT INTO {TABLE} FORMAT JSONCompactEachRow\n{_encode(rows).decode()}"
        )
        for row in rows:
            if self._unstored and self._unstored[0] is row:
                self._unstored.popleft()

    async def _make_table(self) -> None:
        if not self._has_table:
            await make_table(self._connection)
            self._has_table = True

    def _note(self, problem: str) -> None:
        if problem != self.problem:
            log.warning("candles_not_stored", cause=problem)
        self.problem, self._has_table = problem, False


async def make_table(connection: Connection) -> None:
    """It asks first, since even `IF NOT EXISTS` needs the right to create."""
    if await connection.lines("result", f"EXISTS TABLE {TABLE}") != [b"1"]:
        await connection.command(_CREATE)


def _row(series: SeriesKey, candle: Candle, rank: int) -> _Row:
    prices = candle.open, candle.high, candle.low, candle.close
    place = *series[0], MINUTES[series[1]], candle.start_ms, candle.slot
    return *place, *prices, candle.volume, GAP if candle.gap else rank
