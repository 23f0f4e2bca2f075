"""What open consoles cost the order path, with many clients and decisions."""

import asyncio
import itertools
import time
from collections import Counter
from typing import NamedTuple

from audit.query import JournalReader
from audit.store import READER_SETTINGS, Connection
from benchmarks.bench import Bench, Figures, run
from benchmarks.desk import Desk, Visit, first_pages, give_the_desk_work
from benchmarks.evidence import PATIENCE_SECONDS, Auditor, add_past, leave_marks, sign, trade_a_little
from benchmarks.load import Load, Tally, agents_of, percentile_ms
from brokers.http import open_session
from gateway.clock import Clock
from gateway.console.words import link
from gateway.drill.calls import Calls
from gateway.drill.scratch import ScratchGateway
from gateway.overview.flow import FlowReader

TRADERS = 500
SEED_CLIENTS = 100
# A little over what the journal's generator makes.
RECORDS_PER_DECISION = 3.05
CONSOLES = 20
# As in the page's script.
REFRESH_SECONDS = 2


class Size(NamedTuple):
    clients: int
    decisions: int
    # Each has one lap with consoles and one without.
    rounds: int
    lap_seconds: float


FULL, QUICK = Size(10_000, 1_000_000, 6, 10), Size(400, 5_000, 2, 4)


async def measure(bench: Bench, quick: bool) -> Figures:
    size = QUICK if quick else FULL
    gateway = bench.gateway(size.clients)
    usual = gateway.settings
    gateway.settings = usual | {"demo_clients": SEED_CLIENTS, "reconcile_seconds": 0.3}
    async with gateway:
        await trade_a_little(Calls(bench.session, gateway.facts), 60 if quick else 500)
    made = await add_past(gateway, round(size.decisions * RECORDS_PER_DECISION))
    gateway.settings = usual | {"verify_seconds": PATIENCE_SECONDS}
    async with gateway, open_session(PATIENCE_SECONDS) as session:
        facts = gateway.facts
        leave_marks(gateway, made["marks"])
        await sign(Auditor(session, facts), quick)
        traders = agents_of(facts)[: min(bench.clients, size.clients // 4)]
        load, desk = (
            Load(bench.session, facts["url"], traders),
            Desk(session, facts["url"], facts["tokens"]["risk"]),
        )
        await load.warm_up()
        queued = await give_the_desk_work(Calls(session, facts))
        pages = await desk.explore(first_pages(made["samples"][0]) | queued)
        beside = await _orders_beside(
            desk, [each.path for each in pages.values() if each.is_live], load, size
        )
    scale = {
        "clients": size.clients,
        "trading": len(traders),
        **{name: made[name] for name in ("decisions", "records")},
    }
    return {"size": scale, **beside, "today_over_whole_journal": await _time_one_long_day(gateway)}


async def _keep_open(desk: Desk, live: list[str], number: int, refreshes: list[Visit]) -> None:
    """Half of the consoles show Today, and the rest are spread over every page that refreshes itself."""
    path = live[number // 2 % len(live)] if number % 2 else link("today")
    await asyncio.sleep(REFRESH_SECONDS * number / CONSOLES)
    while True:
        refreshes.append(await desk.visit(path, **{"X-Console": "1"}))
        await asyncio.sleep(REFRESH_SECONDS)


async def _orders_beside(desk: Desk, live: list[str], load: Load, size: Size) -> Figures:
    """The books grow as the laps go by, so which kind of lap comes first alternates too."""
    laps: dict[int, list[Tally]] = {0: [], CONSOLES: []}
    refreshes: list[Visit] = []
    await load.run_for(size.lap_seconds / 2)
    for consoles in itertools.islice(itertools.cycle((0, CONSOLES, CONSOLES, 0)), 2 * size.rounds):
        async with asyncio.TaskGroup() as group:
            opened = [
                group.create_task(_keep_open(desk, live, number, refreshes)) for number in range(consoles)
            ]
            laps[consoles].append(await load.run_for(size.lap_seconds))
            for each in opened:
                each.cancel()
    rates = {consoles: [len(lap.latencies) / lap.seconds for lap in each] for consoles, each in laps.items()}
    times = [each.seconds for each in refreshes]
    return {
        "orders_per_second_alone": [round(each) for each in rates[0]],
        "orders_per_second_watched": [round(each) for each in rates[CONSOLES]],
        "order_refusals": dict(sum((lap.refusals for each in laps.values() for lap in each), Counter[str]())),
        "refreshes_under_load": {
            "count": len(refreshes),
            "failed": sum(each.http != 200 for each in refreshes),
            "p50_ms": percentile_ms(times, 50),
            "max_ms": percentile_ms(times, 100),
        },
        "throughput_ratio": round(sum(rates[CONSOLES]) / sum(rates[0]), 3),
    }


async def _time_one_long_day(stopped: ScratchGateway) -> Figures:
    """The made-up history lies in the past, where Today does not look. Here it is read as if it were all today's."""
    connection = Connection(f"chdb://{stopped.data_dir / 'journal'}", READER_SETTINGS, 60)
    reader, figures = JournalReader(connection), Figures()
    await reader.has_table()
    flow = FlowReader(reader, lambda: 1, Clock())
    for name in "first_read_ms", "next_read_ms":
        started = time.perf_counter()
        figures["decisions"] = (await flow.read()).total.decisions
        figures[name] = round((time.perf_counter() - started) * 1_000)
    await connection.close()
    return figures


if __name__ == "__main__":
    run(__doc__, measure, TRADERS)
