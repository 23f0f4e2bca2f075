"""The text that a scrape returns."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from prometheus_client import PROCESS_COLLECTOR, Metric, generate_latest
from prometheus_client.registry import Collector

from audit.store import Connection, JournalDown
from audit.views import TABLE
from gateway.telemetry.counted import counted
from gateway.telemetry.families import counter, gauge
from gateway.telemetry.gauges import gauges
from gateway.telemetry.tally import Tally
from gateway.telemetry.tracer import Tracer
from gateway.wiring.core import Core
from gateway.wiring.proof import ProofParts

# ClickHouse slows inserts by the count in one partition, not in the table.
_PARTS = (
    "SELECT max(found) AS parts FROM (SELECT count() AS found FROM system.parts "
    "WHERE active AND database = currentDatabase() AND table = {table:String} GROUP BY partition)"
)


@dataclass
class Page(Collector):
    core: Core
    proof: ProofParts
    tally: Tally
    tracer: Tracer | None
    clickhouse: Connection
    _parts: int | None = None

    async def text(self) -> bytes:
        self._parts = await self._count_parts()
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        yield from counted(self.tally, self.core.policy.pack)
        yield from gauges(self.core, self.proof)
        if self._parts is not None:
            yield gauge("journal_parts", "Active parts in the journal's fullest month.", self._parts)
        if self.tracer:
            yield counter("traces", "Sampled requests, by what became of them.", self.tracer.fates, "fate")
        yield from PROCESS_COLLECTOR.collect()

    async def _count_parts(self) -> int | None:
        """The one figure that comes from a store, and a scrape does without it."""
        if not self.core.journal.problem:
            with suppress(JournalDown, ValueError):
                (count,) = await self.clickhouse.lines("parts", _PARTS, {"table": TABLE})
                return int(count)
        return None
