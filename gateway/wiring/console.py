"""Builds what the console needs beyond the API's services."""

from dataclasses import dataclass
from functools import partial

from audit.query import JournalReader
from audit.store import READER_SETTINGS, Connection
from gateway.alerts.attention import Findings
from gateway.console import links
from gateway.headroom.peaks import RatePeaks
from gateway.kills.outlook import Outlook
from gateway.overview import accounts, flow, waiting
from gateway.overview.shared import Recent, Shared
from gateway.wiring.core import Core
from gateway.wiring.search import SearchParts

# A little under the time between one refresh of a page and the next.
DRAWN_SECONDS = 1.5
# For a pass over thousands of accounts.
SURVEYED_SECONDS_MAX = 5


@dataclass(frozen=True)
class TodayParts:
    flow: Shared[flow.Flow]
    accounts: Shared[accounts.Accounts]
    waiting: Shared[waiting.Waiting]
    drawn: Recent[str]


@dataclass(frozen=True)
class ConsoleParts:
    links: links.Links
    kills: Outlook
    today: TodayParts
    rate_peaks: RatePeaks
    findings: Recent[Findings]


def wire_console(core: Core, search: SearchParts) -> ConsoleParts:
    life_ms = links.DEMO_LIFE_MS if core.around.seed else links.LIFE_MS
    return ConsoleParts(
        links.Links(core.database, core.vault, core.clock, life_ms),
        Outlook(
            core.switchboard.board, core.keyring, core.reporter, Recent(DRAWN_SECONDS, SURVEYED_SECONDS_MAX)
        ),
        _wire_today(core),
        RatePeaks(search.searcher.lane, core.background, core.clock, core.settings.generic_algo_ids.values()),
        Recent(DRAWN_SECONDS, SURVEYED_SECONDS_MAX),
    )


def _wire_today(core: Core) -> TodayParts:
    # On a connection of its own, so that it neither waits for a search nor holds one up.
    reader = JournalReader(Connection(core.around.clickhouse_url, READER_SETTINGS, 25))
    decisions = flow.FlowReader(reader, lambda: core.directory.today().starts_ms, core.clock)
    beside = core.background, core.clock
    return TodayParts(
        Shared(decisions.read, lambda _: flow.LIFE_MS, *beside),
        Shared(partial(accounts.survey_accounts, core), accounts.life_ms, *beside),
        Shared(partial(waiting.count_waiting, core), lambda _: waiting.LIFE_MS, *beside),
        Recent(DRAWN_SECONDS),
    )
