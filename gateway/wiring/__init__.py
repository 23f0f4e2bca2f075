"""Builds the gateway from its parts. The clock and every connection are made in this package, and nowhere else."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass

from brokers.http import Sessions
from gateway.background import Background
from gateway.clock import Clock
from gateway.errors import CannotStart, Unavailable
from gateway.settings import Settings
from gateway.wiring.accounts import AccountsParts, wire_accounts
from gateway.wiring.agent import AgentParts, wire_agent
from gateway.wiring.alerts import AlertsParts, wire_alerts
from gateway.wiring.approvals import ApprovalsParts, wire_approvals
from gateway.wiring.backup import BackupParts, disown_old_state, wire_backup
from gateway.wiring.candles import CandlesParts, wire_candles
from gateway.wiring.clients import ClientsParts, wire_clients
from gateway.wiring.console import ConsoleParts, wire_console
from gateway.wiring.core import Core, wire_core
from gateway.wiring.gtt import GttParts, wire_gtt
from gateway.wiring.keys import KeysParts, wire_keys
from gateway.wiring.kite import KiteParts, wire_kite
from gateway.wiring.proof import ProofParts, wire_proof
from gateway.wiring.replay import ReplayParts, wire_replay
from gateway.wiring.search import SearchParts, wire_search
from gateway.wiring.staff import StaffParts, wire_staff
from gateway.wiring.stores import Surroundings, open_policy, open_stores
from gateway.wiring.strategies import StrategiesParts, wire_strategies
from gateway.wiring.telemetry import TelemetryParts, wire_telemetry

__all__ = ["Gateway", "Surroundings", "open_gateway"]


@dataclass(frozen=True)
class Gateway(Core):
    """What the ways in may use."""

    search: SearchParts
    proof: ProofParts
    replay: ReplayParts
    backup: BackupParts
    staff: StaffParts
    keys: KeysParts
    clients: ClientsParts
    approvals: ApprovalsParts
    alerts: AlertsParts
    agent: AgentParts
    console: ConsoleParts
    accounts: AccountsParts
    kite: KiteParts
    candles: CandlesParts
    strategies: StrategiesParts
    gtt: GttParts
    telemetry: TelemetryParts


@asynccontextmanager
async def open_gateway(settings: Settings, around: Surroundings) -> AsyncIterator[Gateway]:
    clock = Clock()
    async with AsyncExitStack() as held:
        stores = await open_stores(held, settings, around, clock)
        engine = await open_policy(stores, around, clock)
        held.push_async_callback(engine.close)
        sessions = await held.enter_async_context(aclosing(Sessions(settings.broker_timeout_seconds)))
        background = Background()
        held.push_async_callback(background.stop)
        try:
            await disown_old_state(settings, around, stores)
            core = wire_core(settings, around, stores, engine, sessions, background, clock)
            gateway = await _with_subjects(core)
            # Each subject has now said which tables it follows.
            await stores.directory.refresh()
        except Unavailable as failure:
            raise CannotStart(f"Cannot read {failure.part}: {failure.detail}.") from None
        yield gateway


async def _with_subjects(core: Core) -> Gateway:
    search, proof, approvals = await wire_search(core), await wire_proof(core), await wire_approvals(core)
    keys, candles = await wire_keys(core), await wire_candles(core)
    return Gateway(
        **vars(core),
        search=search,
        proof=proof,
        replay=await wire_replay(core),
        backup=await wire_backup(core, proof),
        staff=await wire_staff(core),
        keys=keys,
        clients=await wire_clients(core),
        approvals=approvals,
        alerts=await wire_alerts(core, proof, approvals),
        agent=wire_agent(core),
        console=wire_console(core, search),
        accounts=wire_accounts(core),
        kite=wire_kite(core, keys),
        candles=candles,
        strategies=await wire_strategies(core, candles, approvals),
        gtt=await wire_gtt(core),
        telemetry=wire_telemetry(core, proof),
    )
