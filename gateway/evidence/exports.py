"""Decisions and summaries as files, and the record of who took each."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import msgspec

from audit.instants import from_us
from audit.query import Cursor, Filter, JournalReader, cursor_of
from audit.writer import JournalWriter
from gateway.clock import Clock, from_ms
from gateway.evidence.columns import Columns
from gateway.evidence.csv_file import csv_heading, csv_lines
from gateway.evidence.decision_rows import COLUMNS
from gateway.evidence.lanes import Lane
from gateway.evidence.rendering import Format, render_decisions, render_rows
from gateway.evidence.search import Search, filters_for, page_of_any
from gateway.evidence.staging import new_stage
from gateway.evidence.summaries import Name, Scope, Summaries, columns_of
from gateway.journal.access import needing_journal
from gateway.journal.records import ORDER_UPDATE, OUTCOME, Origin, staff_entry
from gateway.offload import offload
from gateway.refusals import TOO_MANY_TRIES, Refused

EXPORTED = "export_started"
AT_ONCE_MAX = 2
PAGE_ROWS = 1_000
# An order's fate is looked for this far either side of a decision. One placed after hours can wait out holidays.
ORDER_LIFE = timedelta(days=7)
CLOCKS_DIFFER_MAX = timedelta(hours=1)

_FAILED = "EXPORT FAILED: this file is incomplete. Export it again."

File = AsyncGenerator[bytes, None]


class _Row(msgspec.Struct, gc=False):
    created_at_ms: int = 0
    origin: str = ""


class _Data(msgspec.Struct, gc=False):
    row: _Row | None = None


class _Named(msgspec.Struct, gc=False):
    verdict: str
    data: _Data
    order_id: str = ""


@dataclass
class ExportDesk:
    """Nothing leaves until the journal says who took it."""

    journal: JournalWriter
    clock: Clock
    tmp: Path
    _running: int = field(default=0, init=False)

    @asynccontextmanager
    async def turn(
        self, origin: Origin, reason: str, what: str, form: str, asked: Any
    ) -> AsyncIterator[None]:
        if self._running >= AT_ONCE_MAX:
            message = f"{AT_ONCE_MAX} exports are running already. Try again when one has ended."
            raise Refused(TOO_MANY_TRIES.because(message, limit=AT_ONCE_MAX))
        self._running += 1
        try:
            filters = {name: value for name, value in asdict(asked).items() if value}
            entry = staff_entry(
                EXPORTED, self.clock.now(), origin, reason, what=what, format=form, filters=filters
            )
            with needing_journal():
                await self.journal.write(entry)
            yield
        finally:
            self._running -= 1


@dataclass(frozen=True)
class Exports:
    """Each file is a generator that raises any refusal before its first piece, and must be closed."""

    desk: ExportDesk
    lane: Lane
    summaries: Summaries

    async def decisions(self, origin: Origin, reason: str, search: Search, form: Format) -> File:
        """Oldest first, and up to the moment of asking."""
        async with self.desk.turn(origin, reason, "decisions", form, search):
            now = self.desk.clock.now()
            pages = self._decisions(replace(search, before=min(search.before or now, now)), form)
            async for piece in self._file("Decisions", COLUMNS, pages, form):
                yield piece

    async def summary(self, origin: Origin, reason: str, name: Name, scope: Scope, form: Format) -> File:
        columns = columns_of(name, scope)

        async def pages() -> AsyncIterator[bytes]:
            yield await offload(render_rows, form, columns, await self.summaries.rows(name, scope))

        async with self.desk.turn(origin, reason, name, form, scope):
            async for piece in self._file(name.capitalize(), columns, pages(), form):
                yield piece

    async def _file(self, title: str, columns: Columns, pages: AsyncIterator[bytes], form: Format) -> File:
        if form == "xlsx":
            with new_stage(self.desk.tmp) as stage:
                await stage.add(title, columns, pages)
                async for piece in stage.workbook():
                    yield piece
            return
        yield (csv_heading(columns) if form == "csv" else b"") + await anext(pages)
        try:
            async for piece in pages:
                yield piece
        except Exception:
            # The connection is broken off too, but a proxy can hide that.
            yield csv_lines([[_FAILED]]) if form == "csv" else msgspec.json.encode({"error": _FAILED})
            raise

    async def _decisions(self, search: Search, form: Format) -> AsyncIterator[bytes]:
        async with self.lane.reader() as reader:
            filters = await filters_for(reader, search)
        after: Cursor | None = None
        while True:
            async with self.lane.reader(begun=True) as reader:
                bodies, after = await page_of_any(reader, filters, PAGE_ROWS, after, newest_first=False)
                sequels = await _sequels_of(reader, bodies)
            yield await offload(render_decisions, form, bodies, sequels)
            if after is None:
                return


async def _sequels_of(reader: JournalReader, decisions: list[bytes]) -> list[bytes]:
    named = (msgspec.json.decode(body, type=_Named) for body in decisions)
    if not (allows := [each for each in named if each.verdict == "allow"]):
        return []
    first, last = (from_us(cursor_of(body).at_us) for body in (decisions[0], decisions[-1]))
    # No index is selective for a page's worth of IDs, so each page reads the IDs of all that lies in this period.
    made = min(first, *(_earliest_for(each.data.row) for each in allows))
    since, order_ids = (
        max(made - CLOCKS_DIFFER_MAX, first - ORDER_LIFE),
        sorted({each.order_id for each in allows}),
    )
    wanted = Filter([OUTCOME, ORDER_UPDATE], order_ids=order_ids, since=since, before=last + ORDER_LIFE)
    return [body async for bodies in reader.scan(wanted) for body in bodies]


def _earliest_for(row: _Row | None) -> datetime:
    """An order that was placed elsewhere can have records from before its row was last made."""
    return from_ms(row.created_at_ms if row and row.origin != "outside" else 0)
