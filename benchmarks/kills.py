"""How long a kill takes to be acknowledged while the gateway is under full load."""

import asyncio
import time

from benchmarks.bench import Bench, Figures, run
from benchmarks.load import Load, agents_of, percentile_ms
from gateway.drill.calls import Calls

CLIENTS = 500
# One kill in this many is global, which stops the load for as long as it lasts.
GLOBAL_EVERY = 25


async def measure(bench: Bench, quick: bool) -> Figures:
    count = 100 if quick else 400
    async with bench.gateway(CLIENTS) as gateway:
        calls, load = (
            Calls(bench.session, gateway.facts),
            Load(bench.session, gateway.facts["url"], agents_of(gateway.facts)),
        )
        await load.warm_up()
        acknowledged: list[float] = []
        loading = asyncio.create_task(load.run_until(lambda _: len(acknowledged) >= count))
        await asyncio.sleep(2)
        for number in range(1, count + 1):
            scope = (
                {"scope": "client", "target": f"DEMO{number}"}
                if number % GLOBAL_EVERY
                else {"scope": "global"}
            )
            started = time.perf_counter()
            kill = await calls.call("risk", "POST", "/v1/kill-switches", scope | {"reason": "Benchmark"})
            acknowledged.append(time.perf_counter() - started)
            lifted = await calls.call(
                "risk", "DELETE", f"/v1/kill-switches/{kill.body['id']}?reason=Benchmark"
            )
            if (kill.http, lifted.http) != (201, 200):
                raise RuntimeError(f"A kill failed: {kill.body} {lifted.body}")
            await asyncio.sleep(0.05)
        tally = await loading
    return {
        "kills": count,
        "acknowledged": {f"p{percent}_ms": percentile_ms(acknowledged, percent) for percent in (50, 99, 100)},
        "orders_meanwhile": {
            "per_second": round(len(tally.latencies) / tally.seconds),
            **{f"p{percent}_ms": percentile_ms(tally.latencies, percent) for percent in (50, 99)},
        },
        "kill_over_order_p99": round(percentile_ms(acknowledged, 99) / percentile_ms(tally.latencies, 99), 2),
    }


if __name__ == "__main__":
    run(__doc__, measure)
