"""Looking up, searching, verifying and replaying a large journal, and what searches and exports cost orders."""

import argparse
import asyncio
import itertools
import json
import random
import sys
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

import aiohttp
import sqlalchemy

from benchmarks.bench import Bench, Figures, resident_mb, run
from benchmarks.load import Load, Tally, agents_of, percentile_ms
from benchmarks.past import RARE
from brokers.http import open_session
from gateway.directory import tables
from gateway.drill.calls import Calls, cancel, modify, place
from gateway.drill.scratch import ScratchGateway
from gateway.services import stores
from gateway.services.folder import SOCKETS_RECORD_NAME, DataFolder

CLIENTS = 100
SIZES = (1_000_000, 10_000_000)
QUICK_SIZE = 30_000
REPLAYED_MAX = 100_000
PATIENCE_SECONDS = 3_600

_SHARES = (("INFY", 1_500), ("SAIL", 100))
_FILTERS = {
    "none": "",
    "common_client": "client_id=C00001",
    "denials": "verdict=deny&symbol=SHARE1",
    "small_client": "client_id=C01500",
    "rare_client": f"client_id={RARE}",
    "rare_symbol": f"symbol={RARE}",
    "rare_strategy": f"strategy_id={RARE}",
    "rare_key": f"key={RARE}",
    "absent_code": "code=NO_SUCH_CODE",
}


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
        seconds = [(await _timed(self.ask("GET", path)))[1] for path in paths]
        return {"p50": percentile_ms(seconds, 50), "max": percentile_ms(seconds, 100)}

    async def download(self, path: str) -> None:
        headers = {"Authorization": f"Bearer {self.facts['tokens']['compliance']}"}
        async with self.session.get(
            self.facts["url"] + path, headers=headers, raise_for_status=True
        ) as reply:
            while await reply.content.readany():
                pass


async def measure(records: int | None, bench: Bench, quick: bool) -> Figures:
    figures: Figures = {}
    for size in [records] if records else [QUICK_SIZE] if quick else SIZES:
        found = await _measure_size(bench, size, quick)
        figures |= {f"{size / 1e6:g}M {name}": value for name, value in found.items()}
    return figures


async def _measure_size(bench: Bench, size: int, quick: bool) -> Figures:
    gateway = bench.gateway(CLIENTS, f"gateway{size}")
    usual, gateway.settings = gateway.settings, gateway.settings | {"reconcile_seconds": 0.3}
    async with gateway:
        await _trade_a_little(Calls(bench.session, gateway.facts), 200 if quick else 1_000)
    made, making_seconds = await _timed(_add_past(gateway, size))
    gateway.settings = usual
    async with gateway, open_session(PATIENCE_SECONDS) as session:
        auditor = Auditor(session, gateway.facts)
        _leave_marks(gateway, made["marks"])
        _, signing_seconds = await _timed(auditor.ask("POST", "/v1/audit/checkpoints"))
        return {
            "journal": {
                "records": made["records"],
                "decisions": made["decisions"],
                "bytes_per_decision": made["bytes"] // made["decisions"],
                "made_seconds": round(making_seconds),
                "signed_seconds": round(signing_seconds),
            },
            "verification": await _verification(auditor),
            **await _lookups(auditor, made["samples"][:: 8 if quick else 2]),
            "summary_seconds": await _summaries(auditor),
            "replay": await _replay(auditor, made),
            **await _orders_beside(
                auditor,
                Load(bench.session, gateway.facts["url"], agents_of(gateway.facts)),
                3 if quick else 15,
            ),
        }


async def _trade_a_little(calls: Calls, orders: int) -> None:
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
    await asyncio.sleep(4)


async def _add_past(gateway: ScratchGateway, size: int) -> dict[str, Any]:
    """In another process, since one process owns an embedded ClickHouse until it ends."""
    command = (sys.executable, "-m", "benchmarks.past", str(gateway.data_dir / "journal"), str(size))
    maker = await asyncio.create_subprocess_exec(
        *command, stdout=asyncio.subprocess.PIPE, cwd=Path(__file__).parents[1]
    )
    return dict(json.loads((await maker.communicate())[0]))


def _leave_marks(gateway: ScratchGateway, marks: list[dict[str, Any]]) -> None:
    """As each writer would have. A checkpoint covers only the writers that the database knows."""
    folder = SimpleNamespace(sockets=(gateway.data_dir / SOCKETS_RECORD_NAME).read_text())
    engine = sqlalchemy.create_engine(stores.postgres_url(cast(DataFolder, folder)))
    with engine.begin() as database:
        database.execute(sqlalchemy.insert(tables.journal_writers), marks)
    engine.dispose()


async def _lookups(auditor: Auditor, samples: list[dict[str, str]]) -> Figures:
    """Each `why` is of another order. A page's first time is its `max`, since ClickHouse then remembers."""
    figures: Figures = {}
    for kind in samples[0]:
        figures[f"why_ms_{kind.removesuffix('_id')}"] = await auditor.took_ms(
            f"/v1/why/{each[kind]}" for each in samples
        )
    for name, query in _FILTERS.items():
        figures[f"page_ms_{name}"] = await auditor.took_ms([f"/v1/decisions?{query}"] * 5)
    figures["page_ms_number"] = await auditor.took_ms(
        f"/v1/decisions?exchange_order_id={each['exchange_order_id']}" for each in samples[:10]
    )
    return figures


async def _verification(auditor: Auditor) -> Figures:
    pid = auditor.facts["pids"]["gateway"]
    memory_mb = [resident_mb(pid)]
    checking = asyncio.create_task(_timed(auditor.ask("POST", "/v1/audit/verify")))
    while not (await asyncio.wait([checking], timeout=0.5))[0]:
        memory_mb.append(resident_mb(pid))
    found, seconds = checking.result()
    if not found["ok"]:
        raise RuntimeError(found["summary"])
    return {
        "per_second": round(found["records"] / seconds),
        "mb_before": memory_mb[0],
        "mb_peak": max(memory_mb),
    }


async def _summaries(auditor: Auditor) -> Figures:
    """Over the whole journal."""
    return {
        name: round((await _timed(auditor.ask("GET", f"/v1/summaries/{name}")))[1], 2)
        for name in ("denials", "busiest-second", "order-to-trade", "turnover")
    }


async def _replay(auditor: Auditor, made: dict[str, Any]) -> Figures:
    days = max(1, len(made["marks"]) * REPLAYED_MAX // made["decisions"])
    until = time.strftime("%Y-%m-%d", time.gmtime(made["marks"][:days][-1]["at_us"] // 1_000_000))
    found, seconds = await _timed(auditor.ask("POST", "/v1/policy/replays", {"to": until}))
    return {
        "per_second": round(found["replayed"] / seconds),
        "replayed": found["replayed"],
        "changed": found["changed"],
    }


async def _orders_beside(auditor: Auditor, load: Load, seconds: float) -> Figures:
    """One order at a time, at most 100 a second."""
    await load.warm_up()
    heavy: dict[str, Callable[[], Awaitable[None]]] = {
        "alone": lambda: asyncio.sleep(1),
        "by_search": partial(auditor.download, "/v1/summaries/busiest-second"),
        "by_export": partial(auditor.download, "/v1/exports/decisions"),
    }
    tallies = {name: await _beside(work, load, seconds) for name, work in heavy.items()}
    alone_ms = percentile_ms(tallies["alone"].latencies, 50)
    return {
        f"order_ms_{name}": {
            "p50": percentile_ms(tally.latencies, 50),
            "p99": percentile_ms(tally.latencies, 99),
            "p50_over_alone": round(percentile_ms(tally.latencies, 50) / alone_ms, 2),
            "denied": dict(tally.refusals) or 0,
        }
        for name, tally in tallies.items()
    }


async def _beside(work: Callable[[], Awaitable[None]], load: Load, seconds: float) -> Tally:
    """Work that is cut off would go on in the gateway, so a summary is left to end."""
    sending = asyncio.create_task(load.run_for(seconds, 1, 0.01))
    while not sending.done():
        working = asyncio.ensure_future(work())
        await asyncio.wait([working, sending], return_when=asyncio.FIRST_COMPLETED)
        if not (await asyncio.wait([working], timeout=8 * seconds))[0]:
            working.cancel()
        else:
            working.result()
    return sending.result()


async def _timed(work: Awaitable[Any]) -> tuple[Any, float]:
    started = time.perf_counter()
    return await work, time.perf_counter() - started


if __name__ == "__main__":
    own = argparse.ArgumentParser(add_help=False)
    own.add_argument("--records", type=int)
    chosen, sys.argv[1:] = own.parse_known_args()
    run(
        f"{__doc__} --records N takes one size instead of 1 and 10 million.", partial(measure, chosen.records)
    )
