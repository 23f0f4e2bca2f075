"""The queries behind checkpoints. ClickHouse digests the bodies itself, so that Python seldom handles one."""

from collections.abc import Mapping
from datetime import UTC, datetime

from audit.census import (
    BLOCK_RECORDS,
    COPIED_LISTS,
    COPIED_TEXTS,
    Census,
    Extent,
)
from audit.instants import instant, to_us
from audit.losses import Run
from audit.query import JournalReader
from audit.record import Mark
from audit.store import READER_SETTINGS, TABLE, Connection, JournalDown

# A census reads three narrow columns, but of the whole journal.
QUERY_SECONDS_MAX = 600

_COPIED = ("writer", "seq", *COPIED_TEXTS, *COPIED_LISTS)
_BODY_TYPE = ", ".join(
    (
        "at String, writer String, seq UInt64",
        *(f"{name} String" for name in COPIED_TEXTS),
        *(f"{name} Array(String)" for name in COPIED_LISTS),
    )
)
_AGREES = " AND ".join(
    (
        "ifNull(parseDateTime64BestEffortOrNull(said.at, 6, 'UTC') = at, 0)",
        *(f"said.{name} = {name}" for name in _COPIED),
    )
)
# ClickHouse cannot parse every valid body, so where it sees a difference it hands the row over whole.
_WHOLE_ROW = (
    "concat(hex(body), ':', hex(concat('{', "
    + ", ".join(f"""'"{name}":', toJSONString({name}), ','""" for name in _COPIED if name != "seq")
    + """, '"seq":', toString(seq), '}')))"""
)
_DIGESTS = (
    "concat(toString(seq), ' ', toString(toUnixTimestamp64Micro(at)), ' ', encodeURLComponent(hash), ' ', "
    "hex(SHA256(body)), ' ', {doubt})"
)
# No sound body holds a line break or a tab, so this keeps an altered one both on its line and altered.
_EXPORTED = (
    """concat(toString(seq), ' {"hash":"', encodeURLComponent(hash), '","record":', """
    r"""replaceAll(replaceAll(body, '\n', '\t'), '\r', '\t'), '}')"""
)

_RUNS = f"""
SELECT concat(hex(writer), ' ', toString(run[1]), ' ', toString(run[-1])) AS line FROM (
    SELECT writer, arraySort(bitmapToArray(groupBitmapState(seq))) AS numbers
    FROM {TABLE} GROUP BY writer, intDiv(seq, {BLOCK_RECORDS})
) ARRAY JOIN arraySplit((number, step) -> step != 1, numbers, arrayDifference(numbers)) AS run
"""  # noqa: S608


class Survey:
    def __init__(self, url: str) -> None:
        # Small blocks keep the memory flat when bodies are large.
        settings = READER_SETTINGS | {"max_execution_time": QUERY_SECONDS_MAX, "max_block_size": 2_048}
        self._connection = Connection(url, settings, QUERY_SECONDS_MAX)

    async def census(self, since: datetime | None = None, before: datetime | None = None) -> Census:
        given = {name: to_us(at) for name, at in (("since", since), ("before", before)) if at}
        conditions = [f"at {'>=' if name == 'since' else '<'} {instant(name)}" for name in given]
        lines = await self._lines(
            "SELECT concat(hex(writer), ' ', toString(min(seq)), ' ', toString(max(seq)), ' ', "  # noqa: S608
            "toString(toUnixTimestamp64Micro(min(at))), ' ', toString(toUnixTimestamp64Micro(max(at)))) AS line "
            f"FROM {TABLE} WHERE {' AND '.join(conditions) or 1} GROUP BY writer, intDiv(seq, {BLOCK_RECORDS})",
            given,
        )
        return Census([Extent(writer, *numbers) for writer, numbers in map(_writer_and_numbers, lines)])

    async def runs(self) -> list[Run]:
        """The numbers that are present. A long run comes in parts."""
        lines = await self._lines(_RUNS)
        return [Run(writer, *numbers) for writer, numbers in map(_writer_and_numbers, lines)]

    async def digests(self, wanted: Extent, *, compare_columns: bool = False) -> list[bytes]:
        """Lines for `rows_in`."""
        if not compare_columns:
            return await self._distinct("", _DIGESTS.format(doubt="''"), wanted)
        doubt = f"if({_AGREES}, '', {_WHOLE_ROW})"
        parsing = f"WITH JSONExtract(body, 'Tuple({_BODY_TYPE})') AS said"
        return await self._distinct(parsing, _DIGESTS.format(doubt=doubt), wanted)

    async def exported(self, wanted: Extent) -> list[bytes]:
        """Each record's line of an export, after its number and a space."""
        return await self._distinct("", _EXPORTED, wanted)

    async def missing(self, marks: list[Mark]) -> list[Mark]:
        return await JournalReader(self._connection).missing(marks)

    async def months(self) -> list[datetime]:
        """The start of each month that has rows, oldest first."""
        query = f"SELECT _partition_id AS line FROM {TABLE} GROUP BY line ORDER BY line"  # noqa: S608
        return [datetime(int(line[:4]), int(line[4:]), 1, tzinfo=UTC) for line in await self._lines(query)]

    async def drop(self, month: datetime) -> None:
        await self._connection.command(f"ALTER TABLE {TABLE} DROP PARTITION {month:%Y%m}")

    async def _distinct(self, start: str, line: str, wanted: Extent) -> list[bytes]:
        """In order, with a retried insert's repeats left out."""
        return await self._lines(
            f"SELECT line FROM ({start} SELECT DISTINCT seq, {line} AS line FROM {TABLE} "  # noqa: S608
            "PREWHERE writer = {writer:String} AND seq BETWEEN {first:UInt64} AND {last:UInt64} "
            f"AND at BETWEEN {instant('earliest_us')} AND {instant('latest_us')}) "
            f"ORDER BY seq LIMIT {2 * (wanted.last - wanted.first + 1):d}",
            wanted._asdict(),
        )

    async def _lines(self, query: str, parameters: Mapping[str, object] | None = None) -> list[bytes]:
        try:
            return await self._connection.lines("line", query, parameters)
        except JournalDown:
            # A dropped table is the loss of every record, and no outage.
            if await JournalReader(self._connection).has_table():
                raise
            return []


def _writer_and_numbers(line: bytes) -> tuple[str, list[int]]:
    name, *numbers = line.decode().split(" ")
    return bytes.fromhex(name).decode(errors="replace"), list(map(int, numbers))
