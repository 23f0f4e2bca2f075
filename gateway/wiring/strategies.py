"""Builds what runs strategies. With none to run, it opens no connection and does no work."""

from dataclasses import dataclass

from gateway.directory.database import Database
from gateway.ids import new_id
from gateway.strategies import attendance, roster
from gateway.strategies.actor import Stage
from gateway.strategies.additions import Additions
from gateway.strategies.courier import Courier
from gateway.strategies.desk import Desk
from gateway.strategies.herald import Herald
from gateway.strategies.inquiries import Inquiries
from gateway.strategies.intake import Intake
from gateway.strategies.lookout import Lookout
from gateway.strategies.runner import Runner
from gateway.strategies.store import Store
from gateway.strategies.swaps import Swaps
from gateway.strategies.tables import runners
from gateway.wiring.approvals import ApprovalsParts
from gateway.wiring.candles import CandlesParts
from gateway.wiring.core import Core


@dataclass(frozen=True)
class StrategiesParts:
    intake: Intake
    desk: Desk


async def wire_strategies(core: Core, candles: CandlesParts, approvals: ApprovalsParts) -> StrategiesParts:
    # Connections of their own, so that a crowd of firings never delays the poll on which every order depends.
    database, process, background = Database(core.around.postgres_url), new_id(), core.background
    store, courier = Store(database), Courier(core, approvals.queue)
    lookout = Lookout(core, candles.candles.session_of)
    stage = Stage(
        process,
        store,
        Swaps(database, background),
        Herald(core.journal, store),
        courier,
        lookout,
        Inquiries(core, courier, lookout),
        candles.candles.profile,
        background,
        core.clock,
    )
    runner = Runner(core, stage, candles.watcher)
    others = core.directory.follow(runners, roster.runner_ids, frozenset[str]())
    is_alone = core.settings.postgres_url is None
    attending = attendance.Attendance(process, runner, database, store, others, is_alone)
    background.every(attendance.STEP_SECONDS, attending.step)
    background.every(min(attendance.CHECK_SECONDS, core.settings.idle_seconds / 3), attending.check)
    background.at_stop(attending.leave)
    desk = Desk(core, process, store, runner, lookout, candles.watcher.waiting_for)
    return StrategiesParts(Intake(core, desk, Additions(store, core.settings, process, background)), desk)
