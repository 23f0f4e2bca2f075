"""A steady load, well under capacity, for 20 minutes or for `--minutes N`. Do memory, parts and latency stay flat?"""

import argparse
import asyncio
import itertools
import os
import re
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import msgspec
import psutil

from benchmarks.bench import Bench, Figures, line_of, run
from benchmarks.callers import Callers, Timings, request
from benchmarks.load import percentile_ms
from gateway.drill.calls import cancel, modify, place
from gateway.drill.scratch import ScratchGateway

CLIENTS = 500
PER_SECOND = 100
MINUTES = 20
QUICK_STRETCHES, QUICK_SECONDS = 7, 6
SAMPLES_PER_STRETCH = 6
MB = 1_000_000

# The day's orders stay in the book, so this much growth for each is no leak.
BOOK_BYTES_PER_ORDER = 1_500
# The last third of the run may be this many times the first.
FLAT = {"gateway_mb_less_book": 1.1, "parts": 1.5, "p50_ms": 1.5, "p99_ms": 2}
# Merges leave this many, and their number rises and falls below it.
PARTS_USUAL = 50

_SHARE = {"quantity": 1, "limit_price": "1490.00"}
_OPTION = {"exchange": "NFO", "symbol": "NIFTY27JAN26500CE", "quantity": 65, "product": "NRML"}
_PARTS = re.compile(rb"^pehra_journal_parts (\d+)", re.MULTILINE)


@dataclass(frozen=True)
class Stretch:
    """A minute, or less in a quick run."""

    passed: int
    refused: int
    p50_ms: float
    p99_ms: float
    orders_so_far: int
    gateway_mb: int
    gateway_mb_less_book: int
    redis_mb: int
    parts: int
    disk_mb: int


class Traders:
    """Each ends its round flat and with nothing open, so no limit of its own draws nearer."""

    def __init__(self, facts: dict[str, Any]) -> None:
        self.callers = Callers(facts["url"])
        self.timings = Timings()
        self.orders = 0
        self._facts = facts

    async def trade(self, name: str, first_at: float, gap_seconds: float) -> None:
        due = itertools.count(first_at, gap_seconds)
        authorization = f"Bearer {self._facts['tokens'][name]}"
        contract = _OPTION | {"limit_price": "80.00"}
        filling = {"quantity": 1, "limit_price": "1500.00"} if name == "agent2" else contract

        async def send(sir: dict[str, Any]) -> str:
            await asyncio.sleep(next(due) - time.perf_counter())
            started = time.perf_counter()
            reply = await self.callers.ask(request(authorization, "POST", "/v1/orders", sir))
            self.timings.note(reply, started)
            self.orders += reply.status == 201 and sir["op"] == "PLACE_ORDER"
            return str(msgspec.json.decode(reply.body)["order_id"]) if reply.status == 201 else "none"

        while True:
            resting = await send(place(**_SHARE) | {"provenance": {"user_message": "Buy the dip"}})
            await send(place(**filling))
            await send(modify(resting, quantity=2))
            await self.callers.ask(request(authorization, "GET", f"/v1/orders/{resting}"))
            await send(cancel(resting))
            await send(place(**filling, side="SELL"))


async def measure(minutes: int, bench: Bench, quick: bool) -> Figures:
    count, seconds = (QUICK_STRETCHES, QUICK_SECONDS) if quick else (minutes, 60)
    async with bench.gateway(bench.clients) as gateway, asyncio.TaskGroup() as tasks:
        traders, start = Traders(gateway.facts), time.perf_counter()
        # A client's own rate limit stays far off.
        gap_seconds = max(bench.clients / PER_SECOND, 0.5)
        trading = [
            tasks.create_task(traders.trade(name, start + gap_seconds * number / bench.clients, gap_seconds))
            for number, name in enumerate(gateway.facts["clients"])
        ]
        stretches = []
        for number in range(1, count + 1):
            stretches.append(await _watch(gateway, traders, seconds))
            print(line_of(f"{number} of {count}", asdict(stretches[-1])), file=sys.stderr)
        for task in trading:
            task.cancel()
        traders.callers.close()
    load = f"{bench.clients} clients, {bench.clients / gap_seconds:g} a second, {count} x {seconds} s"
    return {
        "load": load,
        **{f"at_{number * seconds}_s": asdict(each) for number, each in enumerate(stretches, 1)},
        **verdict(stretches),
    }


def verdict(stretches: Sequence[Stretch]) -> Figures:
    """The first stretch is left out, as every account is read in it."""
    steady = stretches[1:]
    third = max(len(steady) // 3, 1)
    figures: Figures = {}
    is_flat = not any(each.refused for each in steady)
    for name, ratio_max in FLAT.items():
        first, last = (
            median(getattr(each, name) for each in part) for part in (steady[:third], steady[-third:])
        )
        holds = last <= ratio_max * (max(first, PARTS_USUAL) if name == "parts" else first)
        figures[name] = {"first_third": round(first, 1), "last_third": round(last, 1), "flat": holds}
        is_flat &= holds
    requests = max(sum(each.passed for each in steady[1:]), 1)
    figures["bytes_per_request"] = {
        name: (getattr(steady[-1], f"{name}_mb") - getattr(steady[0], f"{name}_mb")) * MB // requests
        for name in ("gateway", "redis", "disk")
    }
    return figures | {"flat": is_flat}


async def _watch(gateway: ScratchGateway, traders: Traders, seconds: float) -> Stretch:
    facts, memory = gateway.facts, []
    parts: list[int] = []
    for _ in range(SAMPLES_PER_STRETCH):
        await asyncio.sleep(seconds / SAMPLES_PER_STRETCH)
        metrics = await traders.callers.ask(request(f"Bearer {facts['tokens']['risk']}", "GET", "/metrics"))
        parts += map(int, _PARTS.findall(metrics.body))
        memory.append(_resident_bytes(facts["pids"]["gateway"]))
    timings, traders.timings = traders.timings, Timings()
    passed = timings.by_status.get(201)
    if not (passed and parts):
        raise RuntimeError(f"No order passed, or no parts could be counted: {timings.figures()}")
    return Stretch(
        len(passed),
        timings.count() - len(passed),
        percentile_ms(passed, 50),
        percentile_ms(passed, 99),
        traders.orders,
        round(median(memory) / MB),
        round((median(memory) - traders.orders * BOOK_BYTES_PER_ORDER) / MB),
        _resident_bytes(facts["pids"]["redis"]) // MB,
        max(parts),
        await asyncio.to_thread(_bytes_under, gateway.data_dir) // MB,
    )


def _resident_bytes(pid: int) -> int:
    return int(psutil.Process(pid).memory_info().rss)


def _bytes_under(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            # A merge removes parts at any moment.
            with suppress(FileNotFoundError):
                total += Path(parent, name).lstat().st_blocks * 512
    return total


if __name__ == "__main__":
    length = argparse.ArgumentParser(add_help=False)
    length.add_argument("--minutes", type=int, default=MINUTES)
    given, sys.argv[1:] = length.parse_known_args()
    if given.minutes < 3:
        length.error("--minutes should be at least 3")
    run(__doc__, partial(measure, given.minutes), CLIENTS)
