"""The audit pack: what an auditor asks about a period, as one workbook or JSON document."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from importlib.metadata import version
from typing import Literal, TypeAlias

import msgspec

from audit.query import Cursor, Filter
from gateway.clock import to_ms
from gateway.directory.database import Database
from gateway.evidence import action_rows, rewinding
from gateway.evidence.action_rows import KILL_LIFT_FAILED, KILL_LIFTED, Failures, trace_of
from gateway.evidence.columns import Columns, Row, as_text, in_ist, texts
from gateway.evidence.exports import PAGE_ROWS, ExportDesk, File
from gateway.evidence.lanes import Lane
from gateway.evidence.staging import Stage, new_stage
from gateway.evidence.summaries import Name, Scope, Summaries, columns_of
from gateway.journal.records import KILL_ENGAGED, Origin
from gateway.journal.watch import WRITER_STARTED
from gateway.offload import offload
from gateway.proof.verification import Verification
from gateway.refusals import MALFORMED, Refused
from gateway.replay.shelf import NoPack, Shelf

READ_SECONDS_MAX = 20.0

_POLICY_COLUMNS: Columns = {"from": "time", **texts("revision because")}
_CONTROL_COLUMNS = texts("revision control code title description setting citation confidence")
_SUMMARIES: dict[str, Name] = {"Denials": "denials", "Peak rates": "busiest-second"}
_DROPPED = "spool_overflow"

Verify: TypeAlias = Callable[[datetime, datetime], Awaitable[Verification]]


@dataclass(frozen=True)
class Period:
    since: datetime
    before: datetime


@dataclass(frozen=True)
class Packs:
    desk: ExportDesk
    lane: Lane
    summaries: Summaries
    database: Database
    shelf: Shelf
    install_id: str

    async def file(
        self, origin: Origin, reason: str, period: Period, verify: Verify, form: Literal["xlsx", "json"]
    ) -> File:
        """A failed verification is part of the pack, and does not stop it."""
        if period.since > self.desk.clock.now():
            raise Refused(MALFORMED.because("`from` is in the future.", "from"))
        async with self.desk.turn(origin, reason, "audit-pack", form, period):
            period = replace(period, before=min(period.before, self.desk.clock.now()))
            with new_stage(self.desk.tmp) as stage:
                verification = await verify(period.since, period.before)
                await _add(
                    stage, "Summary", texts("item value"), await self._cover(origin, period, verification)
                )
                failures = await self._failures()
                await self._add_policies(stage, period, failures)
                await self._add_rules(stage, period)
                await self._add_actions(stage, period, failures)
                for title, name in _SUMMARIES.items():
                    scope = Scope(period.since, period.before)
                    rows = await self.summaries.rows(name, scope, begun=True)
                    await _add(stage, title, columns_of(name, scope), rows)
                async for piece in stage.workbook() if form == "xlsx" else stage.document():
                    yield piece

    async def _cover(self, origin: Origin, period: Period, verification: Verification) -> list[Row]:
        async with self.lane.reader(begun=True) as reader:
            oldest, _ = await reader.page(Filter(None), 1, newest_first=False)
        overflows = await self._all(Filter([_DROPPED], since=period.since, before=period.before))
        bad = verification.first_bad
        items = {
            "Period from": in_ist(period.since),
            "Period up to, not including": in_ist(period.before),
            "Verification": "passed" if verification.ok else "FAILED",
            "Verification in words": verification.summary,
            "Records verified": verification.records,
            "First bad record": f"{bad.writer}/{bad.seq}" if bad and bad.writer else None,
            "Checkpoint": verification.checkpoint,
            "Denials that were counted but not kept": sum(
                msgspec.json.decode(body)["data"]["denials_dropped"] for body in overflows
            ),
            "The journal begins": in_ist(msgspec.json.decode(oldest[0])["at"]) if oldest else None,
            "Made": in_ist(self.desk.clock.now()),
            "Made for": origin.caller.person or origin.caller.key_id,
            "Install": self.install_id,
            "Pehra's version": version("pehra"),
        }
        return [{"item": item, "value": as_text(value)} for item, value in items.items()]

    async def _failures(self) -> Failures:
        bodies = await self._all(Filter(["change_failed", KILL_LIFT_FAILED]))
        return {trace_of(msgspec.json.decode(body)) for body in bodies} - {""}

    async def _add_policies(self, stage: Stage, period: Period, failures: Failures) -> None:
        """A revision comes into force when a gateway starts with it, or when staff activate it."""
        earlier: list[Row] = []
        during: list[Row] = []
        for body in await self._all(Filter([WRITER_STARTED, "policy_changed"], before=period.before)):
            record = msgspec.json.decode(body)
            data, is_start = record["data"], record["kind"] == WRITER_STARTED
            if not is_start and trace_of(record) in failures:
                continue
            revision = data["policy_revision"] if is_start else data["after"]["revision"]
            if all(last["revision"] != revision for last in (during or earlier)[-1:]):
                because = f"Pehra {data['version']} started" if is_start else data["reason"]
                steps = earlier if datetime.fromisoformat(record["at"]) < period.since else during
                steps.append({"from": in_ist(record["at"]), "revision": revision, "because": because})
        policies = [*earlier[-1:], *during]
        await _add(stage, "Policies", _POLICY_COLUMNS, policies)
        revisions = dict.fromkeys(policy["revision"] for policy in policies)
        controls = [row for revision in revisions for row in await self._controls(revision)]
        await _add(stage, "Controls", _CONTROL_COLUMNS, controls)

    async def _controls(self, revision: str) -> list[Row]:
        try:
            pack = await self.shelf.known(revision)
        except NoPack as why:
            return [{"revision": revision, "title": "NOT KNOWN", "description": str(why)}]
        described = list(_CONTROL_COLUMNS)[2:]
        return [
            {"revision": revision, "control": each.name, **{name: getattr(each, name) for name in described}}
            for each in pack.controls
        ]

    async def _add_rules(self, stage: Stage, period: Period) -> None:
        # The database first: a change is in the journal before it is there, so none can slip between.
        rules = await self.database.run(rewinding.read_rules, READ_SECONDS_MAX)
        changes = await self._all(Filter(rewinding.KINDS, since=period.since))
        limits, clients = await offload(rewinding.render_rules, rules, changes, to_ms(period.since))
        await stage.add("Limits at start", rewinding.LIMIT_COLUMNS, _just(limits))
        await stage.add("Clients at start", rewinding.CLIENT_COLUMNS, _just(clients))

    async def _add_actions(self, stage: Stage, period: Period, failures: Failures) -> None:
        pages = self._pages(Filter(None, since=period.since, before=period.before, actions_only=True))
        rendered = (await offload(action_rows.render_actions, bodies, failures) async for bodies in pages)
        await stage.add("Changes", action_rows.ACTION_COLUMNS, rendered)
        kills = await self._all(Filter([KILL_ENGAGED, KILL_LIFTED], before=period.before))
        rows = await offload(action_rows.kill_rows, kills, period.since, failures)
        await _add(stage, "Kills", action_rows.KILL_COLUMNS, rows)

    async def _all(self, wanted: Filter) -> Sequence[bytes]:
        return [body async for bodies in self._pages(wanted) for body in bodies]

    async def _pages(self, wanted: Filter) -> AsyncIterator[list[bytes]]:
        after: Cursor | None = None
        while True:
            async with self.lane.reader(begun=True) as reader:
                bodies, after = await reader.page(wanted, PAGE_ROWS, after, newest_first=False)
            yield bodies
            if after is None:
                return


async def _add(stage: Stage, title: str, columns: Columns, rows: Iterable[Row]) -> None:
    await stage.add(title, columns, _just(msgspec.json.Encoder().encode_lines(rows)))


async def _just(piece: bytes) -> AsyncIterator[bytes]:
    yield piece
