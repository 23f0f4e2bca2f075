"""Orders through the gateway, beside a bare pass-through proxy and one durable insert."""

from collections import Counter
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field
from typing import NamedTuple

from benchmarks.bench import Bench, Figures, resident_mb, run
from benchmarks.costs import Costs
from benchmarks.inserts import open_inserts
from benchmarks.load import CONCURRENCY, LONE_PAUSE_SECONDS, MIX, Load, Sender, agents_of, percentile_ms
from brokers.sim.tokens import access_token
from gateway.demo.sample import broker_secret
from gateway.directory.vault import Vault
from gateway.services.probes import free_port

# Enough that ten a second each is never the ceiling.
CLIENTS = 500
OFFERED_PER_SECOND = 500

_UNCOUNTED = nullcontext()


class Plan(NamedTuple):
    rounds: int
    lone_seconds: float
    loaded_seconds: float
    offered_seconds: float
    inserts: int


FULL, QUICK = Plan(3, 3, 12, 7, 100), Plan(2, 1, 3, 1, 30)


@dataclass
class Contender:
    sent: int = 0
    seconds: float = 0
    loaded: list[float] = field(default_factory=list)
    lone: list[float] = field(default_factory=list)
    offered: list[float] = field(default_factory=list)
    refusals: Counter[str] = field(default_factory=Counter)

    @property
    def per_second(self) -> float:
        return self.sent / self.seconds

    def figures(self) -> Figures:
        return {
            "orders_per_second": round(self.per_second),
            **_percentiles("", self.loaded, 50, 99),
            **_percentiles("lone_", self.lone, 50, 99),
            **_percentiles("open_loop_", self.offered, 50, 99, 99.9),
            "refused": self.refusals.total(),
        }


class Race:
    def __init__(self, bench: Bench, plan: Plan) -> None:
        self._bench = bench
        self._plan = plan
        self._counted = 0

    async def lap(
        self,
        load: Load,
        contender: Contender,
        alone: AbstractAsyncContextManager[None] = _UNCOUNTED,
        loaded: AbstractAsyncContextManager[None] = _UNCOUNTED,
    ) -> None:
        plan = self._plan
        await load.warm_up()
        async with alone:
            lone = await load.run_for(plan.lone_seconds, 1, LONE_PAUSE_SECONDS)
        offered = await load.offer(OFFERED_PER_SECOND, plan.offered_seconds)
        await self._new_in_ledger()
        async with loaded:
            tally = await load.run_for(plan.loaded_seconds)
        contender.sent += await self._new_in_ledger()
        contender.seconds += tally.seconds
        contender.loaded += tally.latencies
        contender.lone += lone.latencies
        contender.offered += offered.latencies
        contender.refusals += lone.refusals + offered.refusals + tally.refusals

    async def _new_in_ledger(self) -> int:
        new = await self._bench.ledger_entries(self._counted)
        self._counted += new
        return new


async def measure(bench: Bench, quick: bool) -> Figures:
    plan, bare_load = QUICK if quick else FULL, await _start_pass_through(bench)
    race, gateway, bare, pehra = Race(bench, plan), bench.gateway(bench.clients), Contender(), Contender()
    alone, loaded, memory_mb = Costs(bench.session), Costs(bench.session), 0
    async with open_inserts(bench.folder) as inserts:
        for _ in range(plan.rounds):
            # The gateway is stopped meanwhile, or its reconciler would slow both yardsticks.
            await race.lap(bare_load, bare)
            await inserts.time(plan.inserts)
            async with gateway:
                facts = gateway.facts
                load = Load(bench.session, facts["url"], agents_of(facts))
                await race.lap(load, pehra, alone.counting(facts), loaded.counting(facts))
                memory_mb = max(memory_mb, resident_mb(facts["pids"]["gateway"]))
    lone_ms = percentile_ms(pehra.lone, 50)
    return {
        "load": f"{bench.clients} clients, {CONCURRENCY} at once, {plan.rounds} x {plan.loaded_seconds} s; {MIX}",
        "open_loop": f"{OFFERED_PER_SECOND} a second at random moments, each timed from when it was due",
        "gateway": pehra.figures() | {"memory_mb": memory_mb},
        "gateway_refusals": dict(pehra.refusals),
        "lone_stages_ms": alone.stages_ms(),
        "loaded_stages_ms": loaded.stages_ms(),
        "processor_us_per_order": loaded.processor_us(),
        "pass_through": bare.figures(),
        "durable_insert": _percentiles("", inserts.by_driver, 50, 99),
        "gateways_own_insert": _percentiles("", inserts.as_gateway, 50, 99),
        "throughput_ratio": round(pehra.per_second / bare.per_second, 3),
        "latency_ratio": round(lone_ms / percentile_ms(inserts.by_driver, 50), 2),
        "latency_over_own_insert": round(lone_ms / percentile_ms(inserts.as_gateway, 50), 2),
    }


async def _start_pass_through(bench: Bench) -> Load:
    port = free_port()
    await bench.start_module("passthrough", port, "benchmarks.passthrough", str(port), bench.broker_url)
    secret = broker_secret(Vault(bench.secret))
    accounts = [Sender(f"token BARE{n}:{access_token(secret, f'BARE{n}')}") for n in range(bench.clients)]
    return Load(bench.session, f"http://127.0.0.1:{port}", accounts)


def _percentiles(prefix: str, seconds: list[float], *percents: float) -> Figures:
    return {f"{prefix}p{percent:g}_ms": percentile_ms(seconds, percent) for percent in percents}


if __name__ == "__main__":
    run(__doc__, measure, CLIENTS)
