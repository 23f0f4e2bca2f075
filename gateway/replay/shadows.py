"""Starting, stopping and reading the shadow policy."""

from collections.abc import Callable
from typing import Any

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, select

from gateway.ids import new_id
from gateway.journal.records import Origin
from gateway.refusals import CONFLICT, MALFORMED, NOT_FOUND, Refused
from gateway.replay import tables
from gateway.replay.candidate import Candidate
from gateway.replay.follower import Follower, Shadow
from gateway.replay.shelf import Shelf
from gateway.rules.active_policy import keep_sources
from gateway.rules.registrar import Registrar, Values


class Shadows:
    def __init__(self, registrar: Registrar, shelf: Shelf, follower: Follower) -> None:
        self._registrar = registrar
        self._shelf = shelf
        self._follower = follower
        self._latest = registrar.directory.follow(tables.shadow, _read, None)

    async def start(self, origin: Origin, candidate: Candidate, reason: str) -> dict[str, Any]:
        if candidate.is_empty:
            raise Refused(MALFORMED.because("Give `controls`, `current`, `revision` or `change`.", "body"))
        if pack := await candidate.pack(self._shelf, self._registrar.directory):
            await self._registrar.database.run(lambda connection: keep_sources(connection, pack))
        change = candidate.change.model_dump(mode="json", exclude_unset=True) if candidate.change else None

        def started(last: Shadow | None) -> Shadow:
            if last and not last.stopped_at:
                raise Refused(CONFLICT.because("A shadow is already running. Stop it first.", last.id))
            revision, now = pack.revision if pack else None, self._registrar.clock.now()
            return Shadow(new_id(), revision, change, origin.caller.key_id, reason, now)

        return await self._change("shadow_started", origin, reason, started)

    async def stop(self, origin: Origin, reason: str) -> dict[str, Any]:
        def stopped(last: Shadow | None) -> Shadow:
            if last is None or last.stopped_at:
                raise Refused(CONFLICT.because("No shadow is running."))
            return replace(last, stopped_at=self._registrar.clock.now())

        return await self._change("shadow_stopped", origin, reason, stopped)

    async def results(self) -> dict[str, Any]:
        if (shadow := self._latest.value) is None:
            raise Refused(NOT_FOUND.because("No shadow has been started."))
        counts = await self._follower.counts_of(shadow)
        state = "stopped" if counts.finished else "stopping" if shadow.stopped_at else "running"
        return {
            "state": state,
            **msgspec.to_builtins(shadow),
            "problem": self._follower.problem,
            **counts.report,
        }

    async def follow(self) -> None:
        while await self._follower.catch_up(self._latest.value):
            pass

    async def _change(
        self, kind: str, origin: Origin, reason: str, edit: Callable[[Shadow | None], Shadow]
    ) -> dict[str, Any]:
        def edit_row(row: Values | None) -> Values:
            return {
                "trial": msgspec.to_builtins(edit(msgspec.convert(row["trial"], Shadow) if row else None))
            }

        await self._registrar.change_row(kind, origin, reason, tables.shadow, {"slot": "latest"}, edit_row)
        return await self.results()


def _read(connection: Connection) -> Shadow | None:
    trial = connection.execute(select(tables.shadow.c.trial)).scalar()
    return msgspec.convert(trial, Shadow) if trial else None
