"""Replay and what-if over a stretch of the journal."""

import asyncio
import os
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from audit.query import Filter, JournalReader
from audit.store import JournalDown
from audit.writer import JournalWriter
from gateway.clock import Clock
from gateway.directory.directory import Directory
from gateway.journal.access import needing_journal
from gateway.refusals import TOO_MANY_TRIES, Refused
from gateway.replay.candidate import Candidate
from gateway.replay.shelf import Shelf
from gateway.replay.tally import Tally
from gateway.replay.trial import PAGE_ROWS, Trial

REPLAYS_AT_ONCE = 2
WORKERS = min(4, max(2, (os.cpu_count() or 1) // 2))


@dataclass(frozen=True)
class Replayer:
    shelf: Shelf
    directory: Directory
    reader: JournalReader
    journal: JournalWriter
    clock: Clock
    _room: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(REPLAYS_AT_ONCE))

    async def replay(self, decisions: Filter, candidate: Candidate, examples_max: int) -> dict[str, Any]:
        if self._room.locked():
            message = f"{REPLAYS_AT_ONCE} replays are already running in this process. Wait for one to end."
            raise Refused(TOO_MANY_TRIES.because(message))
        async with self._room:
            started, now = time.monotonic(), self.clock.now()
            pack = await candidate.pack(self.shelf, self.directory)
            with suppress(JournalDown):
                await self.journal.flush()
            # Without an end, it would chase live traffic.
            decisions = replace(decisions, before=min(decisions.before or now, now))
            trial = Trial(self.shelf, self.directory, pack, candidate.change)
            tally = await self._run(trial, decisions, examples_max)
        return {
            "what_if": not candidate.is_empty,
            "candidate_revision": pack and pack.revision,
            "seconds": round(time.monotonic() - started, 2),
            **tally.report(),
        }

    async def _run(self, trial: Trial, decisions: Filter, examples_max: int) -> Tally:
        """The next page is read while earlier ones are judged."""
        tally, after = Tally(), None
        judging: deque[asyncio.Task[Tally]] = deque()
        try:
            while True:
                with needing_journal():
                    bodies, after = await self.reader.page(decisions, PAGE_ROWS, after, newest_first=False)
                if len(judging) == WORKERS:
                    tally.add(await judging.popleft(), examples_max)
                judging.append(asyncio.create_task(trial.judge(bodies)))
                if after is None:
                    break
            while judging:
                tally.add(await judging.popleft(), examples_max)
        finally:
            for task in judging:
                task.cancel()
            await asyncio.gather(*judging, return_exceptions=True)
        return tally
