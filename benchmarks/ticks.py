"""A lone order's latency while a broker streams 20,000 ticks a second over 3,000 instruments, and while it is still."""

import asyncio
import json
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import psutil

from benchmarks.bench import Bench, Figures, run
from benchmarks.load import LONE_PAUSE_SECONDS, Load, agents_of, percentile_ms
from gateway.drill.calls import Calls

BROKERS = ("kite", "angel", "upstox")
INSTRUMENTS = 3_000
TICKS_PER_SECOND = 20_000
# Enough that ten orders a second each is never the ceiling.
CLIENTS = 30
SUBSCRIBE_SECONDS_MAX = 60

SYMBOLS = [f"TICK{number}" for number in range(INSTRUMENTS)]


@dataclass
class Rounds:
    seconds: float = 0
    cpu_seconds: float = 0
    ticks: int = 0
    latencies: list[float] = field(default_factory=list)
    refusals: Counter[str] = field(default_factory=Counter)

    def figures(self) -> Figures:
        return {
            "p50_ms": percentile_ms(self.latencies, 50),
            "p99_ms": percentile_ms(self.latencies, 99),
            "orders": len(self.latencies),
            "refused": dict(self.refusals) or 0,
            "ticks_per_second": round(self.ticks / self.seconds),
            "cpu_percent": round(100 * self.cpu_seconds / self.seconds),
        }


class Trial:
    def __init__(self, bench: Bench, facts: dict[str, Any], broker: str) -> None:
        self.load = Load(bench.session, facts["url"], agents_of(facts))
        self._calls = Calls(bench.session, facts)
        self._gateway = psutil.Process(facts["pids"]["gateway"])
        self._broker = broker

    async def feed(self) -> dict[str, Any]:
        return dict((await self._calls.call("risk", "GET", "/v1/feeds")).body["items"][0])

    async def until_subscribed(self) -> None:
        """By the broker's own count, and with a first tick for each."""
        async with asyncio.timeout(SUBSCRIBE_SECONDS_MAX):
            while (
                await self.subscribed() < INSTRUMENTS or (await self.feed())["counts"]["ticks"] < INSTRUMENTS
            ):
                await asyncio.sleep(0.2)

    async def subscribed(self) -> int:
        return sum(each["subscribed"] for each in await self._calls.sim("streams"))

    async def lap(self, rounds: Rounds, ticks_per_second: int, seconds: float) -> None:
        flood = {"ticks_per_second": ticks_per_second, "seconds": seconds + 5, "broker": self._broker}
        await self._calls.sim("flood", flood)
        await asyncio.sleep(0.3)
        before = await self._readings()
        tally = await self.load.run_for(seconds, 1, LONE_PAUSE_SECONDS)
        after = await self._readings()
        await self._calls.sim("flood", flood | {"ticks_per_second": 0})
        await self._until_drained()
        rounds.seconds += after[0] - before[0]
        rounds.cpu_seconds += after[1] - before[1]
        rounds.ticks += after[2] - before[2]
        rounds.latencies += tally.latencies
        rounds.refusals += tally.refusals

    async def _until_drained(self) -> None:
        """Or the next still round would be timed with ticks arriving."""
        ticks = -1
        while ticks != (ticks := (await self.feed())["counts"]["ticks"]):
            await asyncio.sleep(0.1)

    async def _readings(self) -> tuple[float, float, int]:
        ticks = (await self.feed())["counts"]["ticks"]
        return time.perf_counter(), sum(self._gateway.cpu_times()[:2]), ticks


async def measure(bench: Bench, quick: bool) -> Figures:
    rounds, seconds = (2, 1.5) if quick else (5, 5)
    shares = [
        {"exchange": "NSE", "symbol": symbol, "last_price": "100.00", "tick": "0.05", "lot": 1}
        for symbol in SYMBOLS
    ]
    await Calls(bench.session, {"broker_url": bench.broker_url}).sim("instruments", shares)
    figures: Figures = {"load": f"{TICKS_PER_SECOND} ticks a second, {rounds} x {seconds} s each way"}
    for broker in BROKERS:
        figures |= await _measure_at(bench, broker, rounds, seconds)
    return figures


async def _measure_at(bench: Bench, broker: str, rounds: int, seconds: float) -> Figures:
    gateway, still, flooded = bench.gateway(CLIENTS, broker), Rounds(), Rounds()
    gateway.settings["demo_brokers"] = json.dumps([broker])
    gateway.settings["always_quoted"] = json.dumps([f"NSE:{symbol}" for symbol in SYMBOLS])
    async with gateway:
        trial = Trial(bench, gateway.facts, broker)
        await trial.until_subscribed()
        await trial.load.warm_up()
        for _ in range(rounds):
            await trial.lap(still, 0, seconds)
            await trial.lap(flooded, TICKS_PER_SECOND, seconds)
        dropped = {
            cause: count for cause, count in (await trial.feed())["counts"]["dropped"].items() if count
        }
        streamed = {"instruments": await trial.subscribed(), "dropped": dropped or 0}
    ratio = percentile_ms(flooded.latencies, 50) / percentile_ms(still.latencies, 50)
    return {
        f"{broker}_still": still.figures(),
        f"{broker}_flooded": flooded.figures() | streamed,
        f"{broker}_latency_ratio": round(ratio, 2),
    }


if __name__ == "__main__":
    run(__doc__, measure)
