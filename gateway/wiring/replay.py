"""Builds what looks back at decisions: replay, the shadow policy, why and case files."""

from dataclasses import dataclass

from audit.query import JournalReader
from audit.store import READER_SETTINGS, Connection
from gateway.replay.follower import STEP_SECONDS, Follower
from gateway.replay.replayer import Replayer
from gateway.replay.shadows import Shadows
from gateway.replay.shelf import Shelf
from gateway.why.case_files import CaseFiles
from gateway.why.explainer import Explainer
from gateway.why.finder import Finder
from gateway.wiring.core import Core


@dataclass(frozen=True)
class ReplayParts:
    replayer: Replayer
    shadows: Shadows
    explainer: Explainer
    case_files: CaseFiles


async def wire_replay(core: Core) -> ReplayParts:
    def own_connection() -> Connection:
        return Connection(core.around.clickhouse_url, READER_SETTINGS, 25)

    shelf = Shelf(core.database, core.settings.cache_dir, lambda: core.policy.pack)
    replaying = own_connection()
    replayer = Replayer(shelf, core.directory, JournalReader(replaying), core.journal, core.clock)
    shadows = Shadows(
        core.registrar, shelf, Follower(shelf, core.directory, core.database, replaying, core.clock)
    )
    core.background.every(STEP_SECONDS, shadows.follow)
    # Someone is waiting for this one, so it does not queue behind a replay or a search.
    explainer = Explainer(Finder(JournalReader(own_connection()), core.clock), shelf, core.journal)
    return ReplayParts(replayer, shadows, explainer, CaseFiles(explainer, core.directory, core.clock))
