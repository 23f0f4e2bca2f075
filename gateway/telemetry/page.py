"""The text that a scrape returns."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass
from time import monotonic

from prometheus_client import PROCESS_COLLECTOR, Metric, generate_latest
from prometheus_client.registry import Collector

from audit.store import Connection, JournalDown
from audit.views import TABLE
from gateway.telemetry.counted import counted
from gateway.telemetry.families import counter, gauge
from gateway.telemetry.gauges import book_gauges, gauges
from gateway.telemetry.tally import Tally
from gateway.telemetry.tracer import Tracer
from gateway.wiring.core import Core
from gateway.wiring.proof import ProofParts

# Counting them costs several times the rest of a scrape.
PARTS_SECONDS = 60
# ClickHouse slows inserts by the count in one partition, not in the table.
_PARTS = (
    "SELECT max(found) AS parts FROM (SELECT count() AS found FROM system.parts "
    "WHERE active AND database = currentDatabase() AND table = {table:String} GROUP BY partition)"
)


@dataclass(frozen=True)
class _Collected(Collector):
    families: list[Metric]

    def collect(self) -> list[Metric]:
        return self.families


@dataclass
class Page:
    core: Core
    proof: ProofParts
    tally: Tally
    tracer: Tracer | None
    clickhouse: Connection
    _parts: int | None = None
    _count_again_at: float = 0.0

    async def text(self) -> bytes:
        await self._count_parts()
        families = [*await book_gauges(self.core), *self._figures()]
        return await asyncio.to_thread(generate_latest, _Collected(families))

    def _figures(self) -> Iterator[Metric]:
        yield from counted(self.tally, self.core.policy.pack)
        yield from gauges(self.core, self.proof)
        if self._parts is not None:
            yield gauge("journal_parts", "Active parts in the journal's fullest month.", self._parts)
        if self.tracer:
            yield counter("traces", "Sampled requests, by what became of them.", self.tracer.fates, "fate")
        yield from PROCESS_COLLECTOR.collect()

    async def _count_parts(self) -> None:
        """The one figure that comes from a store, and a scrape does without it."""
        if self.core.journal.problem:
            self._parts = None
        elif self._parts is None or monotonic() >= self._count_again_at:
            self._count_again_at = monotonic() + PARTS_SECONDS
            try:
                (count,) = await self.clickhouse.lines("parts", _PARTS, {"table": TABLE})
                self._parts = int(count)
            except (JournalDown, ValueError):
                self._parts = None
