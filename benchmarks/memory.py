"""The memory of the whole embedded stack when every client trades and holds a position, and its idle CPU."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import cycle
from typing import Any, NamedTuple

import psutil

from benchmarks.bench import Bench, Figures, run
from benchmarks.desk import Desk, Visit
from benchmarks.load import CONCURRENCY, Load, Sender, Tally, agents_of
from brokers.http import open_session
from gateway.console.words import link
from gateway.drill.calls import Calls, Reply, place

CLIENTS = 10_000
SAMPLE_SECONDS = 0.25
FIRST_ORDERS_AT_ONCE = 32
TRIES_MAX = 60
STAFF_PATIENCE_SECONDS = 900
MB = 1_000_000

_FILLS = place(quantity=1, limit_price="1500.00")
_PAGES = ("today", "clients", "decisions", "pulse")


class Size(NamedTuple):
    # Each of two laps, for each client.
    orders: float
    rest_seconds: float


FULL, QUICK = Size(2.5, 30), Size(0.5, 8)


@dataclass
class Sample:
    """Bytes, and seconds of CPU so far, by part of the stack."""

    rss: Counter[str] = field(default_factory=Counter)
    pss: Counter[str] = field(default_factory=Counter)
    # Without pages of files, which come and go for reasons other than the data.
    data: Counter[str] = field(default_factory=Counter)
    cpu: dict[str, float] = field(default_factory=dict)

    def add(self, part: str, process: psutil.Process) -> None:
        memory, times = process.memory_full_info(), process.cpu_times()
        self.rss[part] += memory.rss
        self.pss[part] += memory.pss
        self.data[part] += memory.rss - memory.shared
        self.cpu[part] = self.cpu.get(part, 0) + times.user + times.system

    def figures(self) -> Figures:
        parts = {part: f"{rss // MB}/{self.pss[part] // MB}" for part, rss in self.rss.items()}
        return {"rss": self.rss.total() // MB, "pss": self.pss.total() // MB, **parts}


class Stack:
    """A gateway, with embedded ClickHouse inside it, and all that it has started."""

    def __init__(self, pids: dict[str, int]) -> None:
        self.peak = Sample()
        self.peak_pss = 0
        self._gateway = psutil.Process(pids["gateway"])
        self._names = {pid: name for name, pid in pids.items()}

    async def sample(self) -> Sample:
        sample = await asyncio.to_thread(self._measure)
        self.peak = max(self.peak, sample, key=lambda each: each.rss.total())
        self.peak_pss = max(self.peak_pss, sample.pss.total())
        return sample

    async def follow(self) -> None:
        while True:
            await self.sample()
            await asyncio.sleep(SAMPLE_SECONDS)

    async def rest(self, seconds: float) -> tuple[Sample, Figures]:
        """Memory after a pause, and each part's percentage of one core during the pause's second half."""
        await asyncio.sleep(seconds / 2)
        before = await self.sample()
        await asyncio.sleep(seconds / 2)
        after = await self.sample()
        spent = {part: after.cpu[part] - before.cpu[part] for part in self._names.values()}
        return after, {part: round(200 * each / seconds, 1) for part, each in spent.items()}

    def _measure(self) -> Sample:
        sample = Sample()
        for part, process in self._processes():
            with suppress(psutil.NoSuchProcess):
                sample.add(part, process)
        return sample

    def _processes(self) -> Iterator[tuple[str, psutil.Process]]:
        yield "gateway", self._gateway
        for child in self._gateway.children():
            with suppress(psutil.NoSuchProcess):
                for process in (child, *child.children(recursive=True)):
                    yield self._names.get(child.pid, "workers"), process


async def measure(bench: Bench, quick: bool) -> Figures:
    size, gateway = QUICK if quick else FULL, bench.gateway(bench.clients)
    async with bench.gateway(2, "empty") as empty:
        bare, _ = await Stack(empty.facts["pids"]).rest(QUICK.rest_seconds)
    started = time.perf_counter()
    async with gateway, asyncio.TaskGroup() as tasks:
        start_seconds, facts = time.perf_counter() - started, gateway.facts
        stack = Stack(facts["pids"])
        following = tasks.create_task(stack.follow())
        figures = await _through_a_day(bench, facts, stack, size, bare)
        following.cancel()
        broker = Sample()
        broker.add("broker", psutil.Process(bench.supervisor.pids["broker"]))
    return {
        "load": f"{bench.clients} clients, {CONCURRENCY} orders at once; each part is RSS/PSS in MB",
        "first_start_seconds": round(start_seconds, 1),
        **figures,
        "peak_mb": stack.peak.figures(),
        "simulated_broker_mb": broker.figures(),
        "peak_rss_mb": stack.peak.rss.total() // MB,
        "peak_pss_mb": stack.peak_pss // MB,
    }


async def _through_a_day(
    bench: Bench, facts: dict[str, Any], stack: Stack, size: Size, bare: Sample
) -> Figures:
    load = Load(bench.session, facts["url"], agents_of(facts))
    untraded, untraded_cpu = await stack.rest(size.rest_seconds)
    # The first half also pays for whatever the first order of all loads.
    half = bench.clients // 2
    await _take_positions(load, load.senders[:half])
    half_traded, _ = await stack.rest(size.rest_seconds / 4)
    order_id = await _take_positions(load, load.senders[half:])
    traded, traded_cpu = await stack.rest(size.rest_seconds)
    first = await _lap(load, size)
    between, _ = await stack.rest(size.rest_seconds / 2)
    second = await _lap(load, size)
    loaded, _ = await stack.rest(size.rest_seconds / 2)
    staff_failures = await _do_staff_work(facts, order_id)
    steady, _ = await stack.rest(size.rest_seconds)
    moving = asyncio.create_task(_move_a_price(Calls(bench.session, facts)))
    _, moving_cpu = await stack.rest(size.rest_seconds)
    moving.cancel()
    return {
        "requests_in_ledger": await bench.ledger_entries(0),
        "refused": dict(first.refusals + second.refusals),
        "staff_work_failed": staff_failures,
        "two_clients_mb": bare.figures(),
        "none_traded_mb": untraded.figures(),
        "all_traded_mb": traded.figures(),
        "steady_mb": steady.figures(),
        "idle_cpu_none_traded": untraded_cpu,
        "idle_cpu_all_traded": traded_cpu,
        "idle_cpu_prices_moving": moving_cpu,
        "bytes_per_client": _growth(bare, untraded, bench.clients),
        "more_once_it_trades": _growth(half_traded, traded, bench.clients - half),
        "bytes_per_request": _growth(between, loaded, len(second.latencies)),
    }


async def _take_positions(load: Load, senders: Sequence[Sender]) -> str:
    """Returns the ID of one of the orders."""
    room = asyncio.Semaphore(FIRST_ORDERS_AT_ONCE)

    async def buy(sender: Sender) -> str:
        async with room:
            for _ in range(TRIES_MAX):
                order_id, refusal = await load.ask(sender, _FILLS)
                # An earlier try had an unknown outcome, and stands.
                if refusal in (None, "DUPLICATE_ORDER"):
                    return order_id
                await asyncio.sleep(1)
        raise RuntimeError(f"A client could not take a position: {refusal}")

    return max(await asyncio.gather(*map(buy, senders)))


async def _lap(load: Load, size: Size) -> Tally:
    """A count of requests that were taken, so that neither speed nor refusals change the size."""
    wanted = size.orders * len(load.senders)
    tally = await load.run_until(
        lambda so_far: max(len(so_far.latencies), so_far.refusals.total() / 10) >= wanted
    )
    if len(tally.latencies) < wanted:
        raise RuntimeError(f"Nearly every request was refused: {dict(tally.refusals)}")
    return tally


async def _do_staff_work(facts: dict[str, Any], order_id: str) -> dict[str, int]:
    """Returns each HTTP status that was not 200. A busy gateway is asked again."""
    async with open_session(STAFF_PATIENCE_SECONDS) as session:
        desk, calls = Desk(session, facts["url"], facts["tokens"]["risk"]), Calls(session, facts)
        asks: dict[str, Callable[[], Awaitable[Visit | Reply]]] = {
            **{page: partial(desk.visit, link(page)) for page in _PAGES},
            "search": partial(calls.call, "compliance", "GET", "/v1/decisions?symbol=INFY"),
            "why": partial(calls.call, "compliance", "GET", f"/v1/why/{order_id}"),
            "verify": partial(calls.call, "compliance", "POST", "/v1/audit/verify"),
        }
        failed = {}
        for name, ask in asks.items():
            for _ in range(TRIES_MAX):
                if (http := (await ask()).http) != 503:
                    break
                await asyncio.sleep(1)
            if http != 200:
                failed[name] = http
    return failed


async def _move_a_price(calls: Calls) -> None:
    """Every client holds it."""
    for price in cycle(("1500.10", "1500.00")):
        await calls.sim("quotes", {"exchange": "NSE", "symbol": "INFY", "last_price": price})
        await asyncio.sleep(SAMPLE_SECONDS)


def _growth(before: Sample, after: Sample, count: int) -> Figures:
    return {part: (after.data[part] - before.data[part]) // max(count, 1) for part in ("gateway", "redis")}


if __name__ == "__main__":
    run(__doc__, measure, CLIENTS)
