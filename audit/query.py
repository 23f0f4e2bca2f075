"""Reading the journal. Every value reaches ClickHouse as a parameter, and every read is paged."""

from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import msgspec

from audit.instants import instant, to_us
from audit.store import TABLE, Connection, JournalDown
from audit.views import IS_ACTION, KEY_ID, text_at
from audit.writer import Mark

SCAN_ROWS = 10_000

_COLUMNS = ("client_id", "order_id", "decision_id", "symbol", "verdict", "algo_id", "strategy_id")
_EQUAL = {name: name for name in _COLUMNS} | {"key_id": KEY_ID}
_ANY_OF = {
    "kinds": "has({kinds:Array(String)}, kind)",
    "refs": "hasAny(refs, {refs:Array(String)})",
    "order_ids": "order_id IN {order_ids:Array(String)}",
    "decision_ids": "decision_id IN {decision_ids:Array(String)}",
}


class Cursor(NamedTuple):
    """A record's place in the table's order."""

    at_us: int
    writer: str
    seq: int


class _Place(msgspec.Struct):
    at: datetime
    writer: str
    seq: int


@dataclass(frozen=True)
class Filter:
    """A record must meet every part that is not None. A sequence is met by any of its values."""

    kinds: Sequence[str] | None
    client_id: str | None = None
    order_id: str | None = None
    decision_id: str | None = None
    symbol: str | None = None
    verdict: str | None = None
    code: str | None = None
    since: datetime | None = None
    before: datetime | None = None
    without_denials: bool = False
    # An idempotency key or a trade number is unique only within a client and a few days.
    ref: str | None = None
    refs: Sequence[str] | None = None
    order_ids: Sequence[str] | None = None
    decision_ids: Sequence[str] | None = None
    algo_id: str | None = None
    strategy_id: str | None = None
    # The API key, or the person, that asked for a decision.
    key_id: str | None = None
    # Dotted paths into `data`, and their text. This reads bodies, so give `refs` or an ID with it.
    holding: Sequence[tuple[str, str]] = ()
    actions_only: bool = False


class JournalReader:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def page(
        self, wanted: Filter, size: int, after: Cursor | None = None, *, newest_first: bool = True
    ) -> tuple[list[bytes], Cursor | None]:
        """Record bodies, each once, and where to go on from if there are more."""
        conditions, parameters = _conditions(wanted)
        beyond, direction = ("<", "DESC") if newest_first else (">", "ASC")
        if after:
            # The first condition repeats the second in a form that the primary key can use.
            conditions.append(f"at {beyond}= {instant('at_us')}")
            conditions.append(
                f"(at, writer, seq) {beyond} ({instant('at_us')}, {{writer:String}}, {{seq:UInt64}})"
            )
            parameters |= after._asdict()
        rows = await self._connection.lines(
            "body",
            f"SELECT body FROM {TABLE} WHERE {' AND '.join(conditions)} "  # noqa: S608
            f"ORDER BY at {direction}, writer {direction}, seq {direction} LIMIT {size + 1:d}",
            parameters,
        )
        bodies = list(dict.fromkeys(rows[:size]))
        if not rows:
            return bodies, None
        # Decoded even on the last page, so that an answer that is not the journal's is noticed.
        last = cursor_of(bodies[-1])
        return bodies, last if len(rows) > size else None

    async def scan(self, wanted: Filter) -> AsyncIterator[list[bytes]]:
        """Every matching record, oldest first, a page at a time."""
        after = None
        while True:
            bodies, after = await self.page(wanted, SCAN_ROWS, after, newest_first=False)
            yield bodies
            if after is None:
                return

    async def select(
        self, columns: Sequence[str], query: str, parameters: Mapping[str, object]
    ) -> list[bytes]:
        """Those columns of a query that limits its own rows, as a JSON object for each row."""
        row = f"formatRowNoNewline('JSONEachRow', {', '.join(columns)})"
        settings = "SETTINGS output_format_json_quote_64bit_integers = 0"
        return await self._connection.lines(
            "line",
            f"SELECT {row} AS line FROM ({query}) {settings}",  # noqa: S608
            parameters,
        )

    async def missing(self, marks: Sequence[Mark]) -> list[Mark]:
        """The marks whose record is absent or altered."""
        if not marks or not await self.has_table():
            return list(marks)
        instants = ", ".join(instant(f"at{number}") for number in range(len(marks)))
        found = await self._connection.lines(
            "hash",
            f"SELECT hash FROM {TABLE} WHERE at IN ({instants})",  # noqa: S608
            {f"at{number}": to_us(mark.at) for number, mark in enumerate(marks)},
        )
        return [mark for mark in marks if mark.hash.encode() not in found]

    async def has_records(self) -> bool:
        query = f"SELECT seq FROM {TABLE} LIMIT 1"  # noqa: S608
        return await self.has_table() and bool(await self._connection.lines("seq", query))

    async def has_table(self) -> bool:
        return await self._connection.lines("result", f"EXISTS TABLE {TABLE}") == [b"1"]


def where(wanted: Filter) -> tuple[str, dict[str, object]]:
    """The filter as an SQL condition, and its parameters."""
    conditions, parameters = _conditions(wanted)
    return " AND ".join(conditions), parameters


def _conditions(wanted: Filter) -> tuple[list[str], dict[str, object]]:
    conditions = ["true"]
    parameters: dict[str, object] = {}
    for name, stored in _EQUAL.items():
        if (value := getattr(wanted, name)) is not None:
            conditions.append(f"{stored} = {{{name}:String}}")
            parameters[name] = value
    for name, condition in _ANY_OF.items():
        if (values := getattr(wanted, name)) is not None:
            conditions.append(condition)
            parameters[name] = list(values)
    for number, (path, text) in enumerate(wanted.holding):
        conditions.append(f"{text_at(path)} = {{held{number}:String}}")
        parameters[f"held{number}"] = text
    for name in ("code", "ref"):
        if (value := getattr(wanted, name)) is not None:
            conditions.append(f"has({name}s, {{{name}:String}})")
            parameters[name] = value
    for name, comparison, at in (("since", ">=", wanted.since), ("before", "<", wanted.before)):
        if at is not None:
            conditions.append(f"at {comparison} {instant(name)}")
            parameters[name] = to_us(at)
    switches = {"verdict != 'deny'": wanted.without_denials, IS_ACTION: wanted.actions_only}
    conditions += [condition for condition, is_on in switches.items() if is_on]
    return conditions, parameters


def cursor_of(body: bytes) -> Cursor:
    try:
        place = msgspec.json.decode(body, type=_Place)
    except msgspec.DecodeError:
        raise JournalDown("the answer is not a journal record") from None
    return Cursor(to_us(place.at), place.writer, place.seq)
