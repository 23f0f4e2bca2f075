"""Reads the whole journal, as it stood at one moment, while writers go on adding to it."""

from collections.abc import AsyncIterator, Mapping, Sequence

import msgspec

from audit.instants import instant
from audit.store import TABLE, Connection, JournalDown
from gateway.backup.manifest import Head

PAGE_ROWS = 2_000
QUERY_SECONDS_MAX = 300
SETTINGS: dict[str, int | str] = {
    "max_threads": 1,
    "max_execution_time": QUERY_SECONDS_MAX,
    "max_memory_usage": 1 << 30,
    "output_format_json_quote_64bit_integers": 0,
    "date_time_output_format": "iso",
}
_FOREVER_AGO_US = -2_000_000_000 * 1_000_000

_HEADS = f"""
SELECT formatRowNoNewline('JSONCompactEachRow', writer, max(seq), toUnixTimestamp64Micro(max(at)), count()) AS head
FROM {TABLE}
"""  # noqa: S608
_NEXT_PAGE = f"""
SELECT toUnixTimestamp64Micro(at) AS at_us FROM {TABLE}
WHERE at >= {instant("since")} ORDER BY at LIMIT 1 OFFSET {{rows:UInt32}}
"""  # noqa: S608
_PAGE = f"""
SELECT formatRowNoNewline('JSONEachRow', *) AS row FROM {TABLE}
WHERE at >= {instant("since")} AND at < {instant("before")}
"""  # noqa: S608


async def read_heads(connection: Connection) -> list[Head]:
    """A writer inserts in order, so all that comes before its head is stored too."""
    return list(map(_head, await connection.lines("head", f"{_HEADS} GROUP BY writer")))


async def advanced(connection: Connection, heads: Sequence[Head], to: Mapping[str, int]) -> list[Head]:
    """The heads, each moved on to its writer's number in `to` if that is later."""
    by_writer = {head.writer: head for head in heads}
    query = f"{_HEADS} WHERE writer = {{writer:String}} AND seq <= {{seq:UInt64}} GROUP BY writer"
    for writer, seq in to.items():
        if writer not in by_writer or by_writer[writer].seq < seq:
            lines = await connection.lines("head", query, {"writer": writer, "seq": seq})
            by_writer |= {head.writer: head for head in map(_head, lines)}
    return [by_writer[writer] for writer in sorted(by_writer)]


async def pages(connection: Connection, heads: Sequence[Head]) -> AsyncIterator[bytes]:
    """Every row up to the heads, and perhaps a few beyond them, which a restore leaves out."""
    since, end, copied = _FOREVER_AGO_US, max((head.at_us for head in heads), default=0) + 1, 0
    while since < end:
        found = await connection.lines("at_us", _NEXT_PAGE, {"since": since, "rows": PAGE_ROWS})
        before = max(min(msgspec.json.decode(found[0], type=int), end), since + 1) if found else end
        rows = await connection.lines("row", _PAGE, {"since": since, "before": before})
        since, copied = before, copied + len(rows)
        yield b"\n".join([*rows, b""])
    if copied < sum(head.rows for head in heads):
        raise JournalDown("it gave fewer records than it had counted")


def _head(line: bytes) -> Head:
    return Head(*msgspec.json.decode(line, type=tuple[str, int, int, int]))
