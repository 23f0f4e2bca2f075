"""How long a kill takes to be acknowledged while the gateway is under full load."""

import asyncio
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from benchmarks.bench import Bench, Figures, run
from benchmarks.load import Load, agents_of, percentile_ms
from brokers.http import open_session
from gateway.drill.calls import Calls

CLIENTS = 500
# One kill in this many is global, which stops the load for as long as it lasts.
GLOBAL_EVERY = 25


async def measure(bench: Bench, quick: bool) -> Figures:
    count = 100 if quick else 300
    async with bench.gateway(CLIENTS) as gateway:
        load = Load(bench.session, gateway.facts["url"], agents_of(gateway.facts))
        await load.warm_up()
        # In a process of its own, or the load's event loop would add its delays to the desk's.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as desk:
            killing = asyncio.wrap_future(desk.submit(time_kills, gateway.facts, count))
            tally = await load.run_until(lambda _: killing.done())
            acknowledged = await killing
    return {
        "kills": count,
        "acknowledged": {f"p{percent}_ms": percentile_ms(acknowledged, percent) for percent in (50, 99, 100)},
        "orders_meanwhile": {
            "per_second": round(len(tally.latencies) / tally.seconds),
            **{f"p{percent}_ms": percentile_ms(tally.latencies, percent) for percent in (50, 99)},
        },
        "kill_over_order_p99": round(percentile_ms(acknowledged, 99) / percentile_ms(tally.latencies, 99), 2),
    }


def time_kills(facts: dict[str, Any], count: int) -> list[float]:
    async def engage_and_lift(calls: Calls, number: int) -> float:
        scope = (
            {"scope": "client", "target": f"DEMO{number}"} if number % GLOBAL_EVERY else {"scope": "global"}
        )
        started = time.perf_counter()
        kill = await calls.call("risk", "POST", "/v1/kill-switches", scope | {"reason": "Benchmark"})
        seconds = time.perf_counter() - started
        lifted = await calls.call("risk", "DELETE", f"/v1/kill-switches/{kill.body['id']}?reason=Benchmark")
        if (kill.http, lifted.http) != (201, 200):
            raise RuntimeError(f"A kill failed: {kill.body} {lifted.body}")
        await asyncio.sleep(0.1)
        return seconds

    async def in_turn() -> list[float]:
        async with open_session(30) as session:
            await asyncio.sleep(2)
            return [await engage_and_lift(Calls(session, facts), number) for number in range(1, count + 1)]

    return asyncio.run(in_turn())


if __name__ == "__main__":
    run(__doc__, measure)
