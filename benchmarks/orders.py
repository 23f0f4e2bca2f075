"""Orders through the gateway, beside a bare pass-through proxy and one durable insert."""

import asyncio
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime

from audit.record import Chain, Entry
from audit.store import WRITER_SETTINGS, Connection
from benchmarks.bench import Bench, Figures, resident_mb, run
from benchmarks.load import CONCURRENCY, MIX, Load, Sender, agents_of, percentile_ms
from brokers.sim.tokens import access_token
from gateway.demo.sample import broker_secret
from gateway.directory.vault import Vault
from gateway.services.probes import free_port

# Enough that ten a second each is never the ceiling.
CLIENTS = 500
LONE_PAUSE_SECONDS = 0.005
DECISION_BYTES = 2_500


@dataclass
class Contender:
    sent: int = 0
    seconds: float = 0
    loaded: list[float] = field(default_factory=list)
    lone: list[float] = field(default_factory=list)
    refusals: Counter[str] = field(default_factory=Counter)

    @property
    def per_second(self) -> float:
        return self.sent / self.seconds

    def figures(self) -> Figures:
        return {
            "orders_per_second": round(self.per_second),
            "p50_ms": percentile_ms(self.loaded, 50),
            "p99_ms": percentile_ms(self.loaded, 99),
            "lone_p50_ms": percentile_ms(self.lone, 50),
            "lone_p99_ms": percentile_ms(self.lone, 99),
            "refused": self.refusals.total(),
        }


class Race:
    def __init__(self, bench: Bench, seconds: float) -> None:
        self._bench = bench
        self._seconds = seconds
        self._counted = 0

    async def lap(self, load: Load, contender: Contender) -> None:
        await load.warm_up()
        contender.lone += (await load.run_for(self._seconds / 4, 1, LONE_PAUSE_SECONDS)).latencies
        await self._new_in_ledger()
        tally = await load.run_for(self._seconds)
        contender.sent += await self._new_in_ledger()
        contender.seconds += tally.seconds
        contender.loaded += tally.latencies
        contender.refusals += tally.refusals

    async def _new_in_ledger(self) -> int:
        new = await self._bench.ledger_entries(self._counted)
        self._counted += new
        return new


async def measure(bench: Bench, quick: bool) -> Figures:
    rounds, seconds = (2, 5) if quick else (3, 12)
    port = free_port()
    await bench.start_module("passthrough", port, "benchmarks.passthrough", str(port), bench.broker_url)
    secret = broker_secret(Vault(bench.secret))
    accounts = [Sender(f"token BARE{n}:{access_token(secret, f'BARE{n}')}") for n in range(bench.clients)]
    bare_load = Load(bench.session, f"http://127.0.0.1:{port}", accounts)
    race, gateway, bare, pehra = Race(bench, seconds), bench.gateway(bench.clients), Contender(), Contender()
    memory_mb = 0
    for _ in range(rounds):
        # The gateway is stopped meanwhile, or its reconciler would slow the yardstick.
        await race.lap(bare_load, bare)
        async with gateway:
            await race.lap(Load(bench.session, gateway.facts["url"], agents_of(gateway.facts)), pehra)
            memory_mb = max(memory_mb, resident_mb(gateway.facts["pids"]["gateway"]))
    inserts = await _time_inserts(bench, 100 if quick else 400)
    return {
        "load": f"{bench.clients} clients, {CONCURRENCY} at once, {rounds} x {seconds} s; {MIX}",
        "gateway": pehra.figures() | {"memory_mb": memory_mb},
        "gateway_refusals": dict(pehra.refusals),
        "pass_through": bare.figures(),
        "durable_insert": {"p50_ms": percentile_ms(inserts, 50), "p99_ms": percentile_ms(inserts, 99)},
        "throughput_ratio": round(pehra.per_second / bare.per_second, 3),
        "latency_ratio": round(percentile_ms(pehra.lone, 50) / percentile_ms(inserts, 50), 2),
    }


async def _time_inserts(bench: Bench, count: int) -> list[float]:
    """One row at a time, into the journal's own table with its own settings."""
    tempfile.tempdir = str(bench.folder)
    connection, chain, times = (
        Connection(f"chdb://{bench.folder}/inserts", WRITER_SETTINGS, 30),
        Chain("w"),
        [],
    )
    await connection.create_table()
    for _ in range(count + 10):
        row = chain.seal(Entry("decision", datetime.now(UTC), "x" * DECISION_BYTES, "DEMO1", refs=["a", "b"]))
        started = time.perf_counter()
        await connection.insert(row)
        times.append(time.perf_counter() - started)
        await asyncio.sleep(LONE_PAUSE_SECONDS)
    await connection.close()
    return times[10:]


if __name__ == "__main__":
    run(__doc__, measure, CLIENTS)
