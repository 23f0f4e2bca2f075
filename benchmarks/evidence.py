"""Looking up, searching, verifying and replaying a large journal, and what searches and exports cost orders."""

import argparse
import asyncio
import itertools
import json
import random
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

import aiohttp
import sqlalchemy

from benchmarks.bench import Bench, Figures, line_of, open_bench, resident_mb, run
from benchmarks.load import Load, Tally, agents_of, percentile_ms
from benchmarks.past import RARE
from brokers.http import open_session
from gateway.directory import tables
from gateway.drill.calls import Calls, cancel, modify, place
from gateway.drill.scratch import ScratchGateway
from gateway.services import stores
from gateway.services.folder import SOCKETS_RECORD_NAME, DataFolder
from gateway.wiring.proof import FIRST_PATROL_SECONDS

CLIENTS = 100
SIZES = (1_000_000, 10_000_000)
QUICK_SIZE = 30_000
REPLAYED_MAX = 60_000
PATIENCE_SECONDS = 3_600

_SHARES = (("INFY", 1_500), ("SAIL", 100))
_FILTERS = {
    "none": "",
    "common_client": "client_id=C00001",
    "denials": "verdict=deny&symbol=SHARE1",
    "small_client": "client_id=C01500",
    "small_key": "key=key-01500",
    "rare_client": f"client_id={RARE}",
    "rare_symbol": f"symbol={RARE}",
    "rare_strategy": f"strategy_id={RARE}",
    "rare_key": f"key={RARE}",
    "absent_code": "code=NO_SUCH_CODE",
}

Found = AsyncIterator[tuple[str, object]]


@dataclass(frozen=True)
class Auditor:
    session: aiohttp.ClientSession
    facts: dict[str, Any]

    async def ask(self, method: str, path: str, body: object = None) -> Any:
        reply = await Calls(self.session, self.facts).call("compliance", method, path, body)
        if reply.http >= 300:
            raise RuntimeError(f"{path} was refused: {reply.body}")
        return reply.body

    async def took_ms(self, paths: Iterable[str]) -> dict[str, float]:
        seconds = [(await timed(self.ask("GET", path)))[1] for path in paths]
        return {"p50": percentile_ms(seconds, 50), "max": percentile_ms(seconds, 100)}

    async def download(self, path: str) -> None:
        headers = {"Authorization": f"Bearer {self.facts['tokens']['compliance']}"}
        async with self.session.get(
            self.facts["url"] + path, headers=headers, raise_for_status=True
        ) as reply:
            while await reply.content.readany():
                pass


async def measure(records: int | None, _: Bench, quick: bool) -> Figures:
    """A full run takes many minutes, so each figure also goes to stderr as soon as it is known."""
    figures: Figures = {}
    started = time.perf_counter()
    for size in [records] if records else [QUICK_SIZE] if quick else SIZES:
        # A broker for each size, or one size's orders would be found there by the next, as outside orders.
        async with open_bench(0) as bench:
            async for name, value in _measure_size(bench, size, quick):
                figures[name := f"{size / 1e6:g}M {name}"] = value
                print(f"{time.perf_counter() - started:4.0f} s  {line_of(name, value)}", file=sys.stderr)
    return figures


async def _measure_size(bench: Bench, size: int, quick: bool) -> Found:
    gateway = bench.gateway(CLIENTS, f"gateway{size}")
    usual, gateway.settings = gateway.settings, gateway.settings | {"reconcile_seconds": 0.3}
    async with gateway:
        await trade_a_little(Calls(bench.session, gateway.facts), 200 if quick else 500)
    made, seconds = await timed(add_past(gateway, size))
    counts = {name: made[name] for name in ("records", "decisions")}
    yield (
        "journal",
        counts | {"bytes_per_decision": made["bytes"] // made["decisions"], "seconds": round(seconds)},
    )
    gateway.settings = usual | {"verify_seconds": PATIENCE_SECONDS}
    async with gateway, open_session(PATIENCE_SECONDS) as session:
        auditor = Auditor(session, gateway.facts)
        load = Load(bench.session, gateway.facts["url"], agents_of(gateway.facts))
        leave_marks(gateway, made["marks"])
        last_week = f"from={_day_of(made['marks'][-7])}"
        yield "signing_seconds", round(await sign(auditor, quick))
        for phase in (
            _lookups(auditor, made["samples"][:: 8 if quick else 4]),
            _replay(auditor, made),
            _orders_beside(auditor, load, last_week, 3 if quick else 10),
            _summaries(auditor, last_week),
            _verification(auditor, "verification_of_week", last_week),
            _verification(auditor, "verification", ""),
        ):
            try:
                async for figure in phase:
                    yield figure
            except (RuntimeError, aiohttp.ClientError) as error:
                # The journal took minutes to make, and the other figures can still be had.
                yield f"FAILED{cast(Any, phase).__name__}", str(error)


async def trade_a_little(calls: Calls, orders: int, settling_seconds: float = 4) -> None:
    """Real records to copy: fills, changes, cancels and denials, at many prices."""
    draw, agents = random.Random(1), itertools.cycle(calls.facts["clients"])
    for agent in itertools.islice(agents, orders):
        (symbol, quote), roll = draw.choice(_SHARES), draw.random()
        price = quote * (1 + draw.uniform(0, 0.02) * (1 if roll < 0.4 else -1))
        quantity = draw.randint(1, 20) + (100_000 if roll > 0.9 else 0)
        claims = {"user_message": f"Buy {quantity} {symbol} near {price:.0f}", "strategy_id": "dip"}
        sir = place(symbol=symbol, quantity=quantity, limit_price=f"{price:.1f}") | {"provenance": claims}
        reply = await calls.order(sir, who=agent)
        if reply.http == 201 and roll > 0.6:
            if roll > 0.8:
                await calls.order(modify(reply.body["order_id"], quantity=quantity + 1), who=agent)
            await calls.order(cancel(reply.body["order_id"]), who=agent)
    # For the fills and their trade numbers to be read.
    await asyncio.sleep(settling_seconds)


async def add_past(gateway: ScratchGateway, size: int) -> dict[str, Any]:
    """In another process, since one process owns an embedded ClickHouse until it ends."""
    command = (sys.executable, "-m", "benchmarks.past", str(gateway.data_dir / "journal"), str(size))
    maker = await asyncio.create_subprocess_exec(
        *command, stdout=asyncio.subprocess.PIPE, cwd=Path(__file__).parents[1]
    )
    return dict(json.loads((await maker.communicate())[0]))


def leave_marks(gateway: ScratchGateway, marks: list[dict[str, Any]]) -> None:
    """As each writer would have. A checkpoint covers only the writers that the database knows."""
    folder = SimpleNamespace(sockets=(gateway.data_dir / SOCKETS_RECORD_NAME).read_text())
    engine = sqlalchemy.create_engine(stores.postgres_url(cast(DataFolder, folder)))
    with engine.begin() as database:
        database.execute(sqlalchemy.insert(tables.journal_writers), marks)
    engine.dispose()


async def sign(auditor: Auditor, quick: bool) -> float:
    """Also waits out the gateway's own first verification, which would slow what is measured next."""
    patrol_starts = asyncio.create_task(asyncio.sleep(0 if quick else FIRST_PATROL_SECONDS + 1))
    _, seconds = await timed(auditor.ask("POST", "/v1/audit/checkpoints"))
    await patrol_starts
    await auditor.ask("POST", "/v1/audit/verify?from=today")
    return seconds


async def _lookups(auditor: Auditor, samples: list[dict[str, str]]) -> Found:
    """Each `why` is of another order. A page's first time is its `max`, since ClickHouse then remembers."""
    await auditor.ask("GET", f"/v1/why/{samples.pop()['order_id']}")
    for kind in samples[0]:
        paths = (f"/v1/why/{each[kind]}" for each in samples)
        yield f"why_ms_{kind.removesuffix('_id')}", await auditor.took_ms(paths)
    for name, query in _FILTERS.items():
        yield f"page_ms_{name}", await auditor.took_ms([f"/v1/decisions?{query}"] * 5)
    paths = (f"/v1/decisions?exchange_order_id={each['exchange_order_id']}" for each in samples[:10])
    yield "page_ms_number", await auditor.took_ms(paths)


async def _verification(auditor: Auditor, name: str, period: str) -> Found:
    pid = auditor.facts["pids"]["gateway"]
    memory_mb = [resident_mb(pid)]
    checking = asyncio.create_task(timed(auditor.ask("POST", f"/v1/audit/verify?{period}")))
    while not (await asyncio.wait([checking], timeout=0.5))[0]:
        memory_mb.append(resident_mb(pid))
    found, seconds = checking.result()
    if not found["ok"]:
        raise RuntimeError(found["summary"])
    speed = round(found["records"] / seconds)
    yield name, {"per_second": speed, "mb_before": memory_mb[0], "mb_peak": max(memory_mb)}


async def _summaries(auditor: Auditor, period: str) -> Found:
    for name in ("denials", "busiest-second", "order-to-trade", "turnover"):
        _, seconds = await timed(auditor.ask("GET", f"/v1/summaries/{name}?{period}"))
        yield f"week_s_{name}", round(seconds, 2)


async def _replay(auditor: Auditor, made: dict[str, Any]) -> Found:
    days = max(1, len(made["marks"]) * REPLAYED_MAX // made["decisions"])
    asked = {"to": _day_of(made["marks"][:days][-1])}
    found, seconds = await timed(auditor.ask("POST", "/v1/policy/replays", asked))
    counts = {name: found[name] for name in ("replayed", "changed", "failed")}
    yield "replay", {"per_second": round(found["replayed"] / seconds), **counts}


async def _orders_beside(auditor: Auditor, load: Load, period: str, seconds: float) -> Found:
    """One order at a time, at most 100 a second."""
    await load.warm_up()
    heavy: dict[str, Callable[[], Awaitable[None]]] = {
        "alone": lambda: asyncio.sleep(1),
        "by_export": partial(auditor.download, "/v1/exports/decisions"),
        "by_search": partial(auditor.download, f"/v1/summaries/busiest-second?{period}"),
    }
    alone_ms = 0.0
    for name, work in heavy.items():
        tally = await _beside(work, load, seconds)
        median, slowest = (percentile_ms(tally.latencies, rank) for rank in (50, 99))
        alone_ms = alone_ms or median
        times = {"p50": median, "p99": slowest, "p50_over_alone": round(median / alone_ms, 2)}
        yield f"order_ms_{name}", times | {"denied": dict(tally.refusals) or 0}


async def _beside(work: Callable[[], Awaitable[None]], load: Load, seconds: float) -> Tally:
    """A summary that is cut off would go on in the gateway, so work gets a little time to end."""
    sending = asyncio.create_task(load.run_for(seconds, 1, 0.01))
    while not sending.done():
        working = asyncio.ensure_future(work())
        await asyncio.wait([working, sending], return_when=asyncio.FIRST_COMPLETED)
        if not (await asyncio.wait([working], timeout=seconds / 3))[0]:
            working.cancel()
        else:
            working.result()
    return sending.result()


def _day_of(mark: dict[str, Any]) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(mark["at_us"] // 1_000_000))


async def timed(work: Awaitable[Any]) -> tuple[Any, float]:
    started = time.perf_counter()
    return await work, time.perf_counter() - started


if __name__ == "__main__":
    own = argparse.ArgumentParser(add_help=False)
    own.add_argument("--records", type=int)
    chosen, sys.argv[1:] = own.parse_known_args()
    run(
        f"{__doc__} --records N takes one size instead of 1 and 10 million.", partial(measure, chosen.records)
    )
