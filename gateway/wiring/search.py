"""Builds searches, summaries and exports of the journal."""

from dataclasses import dataclass

from audit.query import JournalReader
from audit.store import READER_SETTINGS, Connection
from gateway.evidence.exports import ExportDesk, Exports
from gateway.evidence.lanes import Lane
from gateway.evidence.pack import Packs
from gateway.evidence.search import Searcher
from gateway.evidence.summaries import Summaries
from gateway.replay.shelf import Shelf
from gateway.wiring.core import Core

# So that one slow search leaves the others a way through.
SEARCHES_AT_ONCE = 2
# ClickHouse should be the one to say that time is up.
GRACE_SECONDS = 5


@dataclass(frozen=True)
class SearchParts:
    searcher: Searcher
    summaries: Summaries
    exports: Exports
    packs: Packs


async def wire_search(core: Core) -> SearchParts:
    reports = _lane(core, 1, core.settings.report_seconds)
    summaries = Summaries(reports)
    desk = ExportDesk(core.journal, core.clock, core.around.data_dir / "tmp")
    shelf = Shelf(core.database, core.settings.cache_dir, lambda: core.policy.pack)
    return SearchParts(
        Searcher(_lane(core, SEARCHES_AT_ONCE, core.settings.search_seconds)),
        summaries,
        Exports(desk, reports, summaries),
        Packs(desk, reports, summaries, core.database, shelf, core.install_id),
    )


def _lane(core: Core, width: int, seconds: int) -> Lane:
    memory_mb = core.settings.search_memory_mb
    limits = READER_SETTINGS | {"max_execution_time": seconds, "max_memory_usage": memory_mb << 20}
    connections = (
        Connection(core.around.clickhouse_url, limits, seconds + GRACE_SECONDS) for _ in range(width)
    )
    return Lane([JournalReader(connection) for connection in connections], seconds, memory_mb)
