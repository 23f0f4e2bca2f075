# ruff: noqa: S608
"""Who changed the limits and the policy. Changes are found by narrow columns, and only then are bodies read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from audit.instants import from_us, instant
from audit.query import Cursor, Filter, JournalReader, where
from audit.store import TABLE
from gateway.evidence.lanes import Lane
from gateway.evidence.rewinding import LIMITS_CHANGED
from gateway.journal.watch import WRITER_STARTED
from gateway.why.chain import Record, read_record

PAGE_CHANGES = 20
STARTS_MAX = 40

_POLICY_CHANGED = "policy_changed"
_TRACE = "refs[1]"
_PLACE = "(toUnixTimestamp64Micro(at), toString(writer), seq)"


class Difference(Struct):
    limit: str
    before: Any
    after: Any
    # Set for a temporary value that was added, or that ended.
    until_ms: int | None = None


class Change(Struct):
    record: Record
    trace_id: str
    # How many layers the request changed. `record` is the last of them.
    layers: int
    is_confirmed: bool

    @property
    def differences(self) -> list[Difference]:
        return list(_differences(self.record.data["before"] or {}, self.record.data["after"] or {}))

    @property
    def revision(self) -> str:
        data = self.record.data
        return str(
            data["policy_revision"] if self.record.kind == WRITER_STARTED else data["after"]["revision"]
        )

    @property
    def files(self) -> dict[str, str]:
        """What an activation did to each of the firm's files."""
        before, after = (
            (self.record.data.get(side) or {}).get("sources", {}) for side in ("before", "after")
        )
        return {
            name: "added" if name not in before else "changed" if name in after else "removed"
            for name in sorted(before | after)
            if before.get(name) != after.get(name)
        }


class _Found(Struct):
    place: Cursor
    trace_id: str
    layers: int


@dataclass(frozen=True)
class History:
    lane: Lane

    async def limits(
        self, client_id: str | None, trace_id: str | None, before: datetime | None, page: int
    ) -> tuple[list[Change], bool]:
        """Newest first, and whether more follow. An import is one change, unless its trace ID is asked for.

        An empty `client_id` gives the firm's and the groups' layers.
        """
        wanted = Filter([LIMITS_CHANGED], client_id, ref=trace_id, before=before)
        async with self.lane.reader() as reader:
            found = await _find(reader, wanted, PAGE_CHANGES, page, by_request=trace_id is None)
            return await _read(reader, wanted, found[:PAGE_CHANGES]), len(found) > PAGE_CHANGES

    async def revisions(self, before: datetime | None) -> tuple[list[Change], datetime | None]:
        """Newest first, and the `before` that gives older ones. A start that changed nothing is left out."""
        wanted = Filter([WRITER_STARTED, _POLICY_CHANGED], before=before)
        async with self.lane.reader() as reader:
            found = await _find(reader, wanted, STARTS_MAX, 0, by_request=False)
            changes = await _read(reader, wanted, found)
        kept, in_force = [], ""
        for change in reversed(changes):
            if change.record.kind == _POLICY_CHANGED or change.revision != in_force:
                kept.append(change)
            in_force = change.revision if change.is_confirmed else in_force
        if len(found) <= STARTS_MAX:
            return kept[::-1], None
        # The oldest was read only to tell whether the next one changed anything.
        return kept[:0:-1], from_us(found[-2].place.at_us)


async def _find(
    reader: JournalReader, wanted: Filter, size: int, page: int, *, by_request: bool
) -> list[_Found]:
    """One more than `size`, if there is one."""
    matching, parameters = where(wanted)
    rows = await reader.select(
        ["place", "trace_id", "layers"],
        f"SELECT max({_PLACE}) AS place, {_TRACE} AS trace_id, uniqExact(writer, seq) AS layers "
        f"FROM {TABLE} PREWHERE {matching} GROUP BY trace_id, writer{'' if by_request else ', seq'} "
        f"ORDER BY place DESC LIMIT {size + 1:d} OFFSET {size * page:d}",
        parameters,
    )
    return [msgspec.json.decode(row, type=_Found) for row in rows]


async def _read(reader: JournalReader, wanted: Filter, found: Sequence[_Found]) -> list[Change]:
    if not found:
        return []
    matching, parameters = where(wanted)
    instants = {f"at{number}": each.place.at_us for number, each in enumerate(found)}
    rows = await reader.select(
        ["body"],
        f"SELECT body FROM {TABLE} PREWHERE at IN ({', '.join(map(instant, instants))}) AND {matching}",
        parameters | instants,
    )
    records = (read_record(msgspec.json.decode(row)["body"].encode()) for row in rows)
    by_place = {(each.writer, each.seq): each for each in records}
    failed = await _failed(reader, found)
    return [
        Change(
            by_place[each.place.writer, each.place.seq],
            each.trace_id,
            each.layers,
            each.trace_id not in failed,
        )
        for each in found
    ]


async def _failed(reader: JournalReader, found: Sequence[_Found]) -> set[str]:
    matching, parameters = where(
        Filter(["change_failed"], refs=sorted({each.trace_id for each in found} - {""}))
    )
    rows = await reader.select(
        ["trace_id"], f"SELECT DISTINCT {_TRACE} AS trace_id FROM {TABLE} PREWHERE {matching}", parameters
    )
    return {msgspec.json.decode(row)["trace_id"] for row in rows}


def _differences(before: dict[str, Any], after: dict[str, Any]) -> Iterator[Difference]:
    was, now = before.get("limits", {}), after.get("limits", {})
    yield from (
        Difference(name, was.get(name), now.get(name)) for name in was | now if was.get(name) != now.get(name)
    )
    was, now = before.get("temporary", []), after.get("temporary", [])
    yield from (
        Difference(each["limit"], each["value"], None, each["until_ms"]) for each in was if each not in now
    )
    yield from (
        Difference(each["limit"], None, each["value"], each["until_ms"]) for each in now if each not in was
    )
