"""How long the gateway takes to pass an order again after losing Redis's state, and after kill -9."""

import asyncio
import os
import signal
import time
from collections import Counter

from benchmarks.bench import Bench, Figures, resident_mb, run
from benchmarks.load import Load, agents_of
from gateway.drill.calls import Calls, place

CLIENTS = 1_000
KEY = "sent-before-the-rebuild"


async def measure(bench: Bench, quick: bool) -> Figures:
    orders = 10_000 if quick else 100_000
    async with bench.gateway(CLIENTS) as gateway:
        calls = Calls(bench.session, gateway.facts)
        first = await calls.order(place(), KEY)
        load = Load(bench.session, gateway.facts["url"], agents_of(gateway.facts))
        await load.warm_up()
        await load.run_until(lambda tally: tally.sent["PLACE_ORDER"] >= orders)
        ledger = Counter(entry["op"] for entry in await calls.sim("ledger"))

        started = time.perf_counter()
        os.kill(gateway.facts["pids"]["redis"], signal.SIGKILL)
        await _until_an_order_passes(calls, first.body["order_id"])
        after_redis = time.perf_counter() - started
        memory_mb = resident_mb(gateway.facts["pids"]["gateway"])

        await gateway.stop(signal.SIGKILL)
        started = time.perf_counter()
        await gateway.start()
        await _until_an_order_passes(calls, first.body["order_id"])
        after_crash = time.perf_counter() - started
    return {
        "book": {"clients": CLIENTS, "orders": ledger["place"], "requests": ledger.total()},
        "redis_killed_seconds": round(after_redis, 1),
        "gateway_killed_seconds": round(after_crash, 1),
        "memory_mb": memory_mb,
    }


async def _until_an_order_passes(calls: Calls, first_order_id: str) -> None:
    # An order answered just before a crash is rebuilt as unknown, and its twin would be denied.
    while (await calls.order(place(quantity=1) | {"intended_duplicate": True})).http != 201:
        await asyncio.sleep(0.1)
    if (await calls.order(place(), KEY)).body["order_id"] != first_order_id:
        raise RuntimeError("The rebuild lost a key.")


if __name__ == "__main__":
    run(__doc__, measure)
