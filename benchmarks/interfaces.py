"""Every way in, at a usual size and at ten times it. Figures are milliseconds, and a repeated call's is its median.

Search and `why` are in `benchmarks.evidence`, which times them on journals too large for this run.
"""

import asyncio
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import urlencode

import httpx2
import mcp
from mcp.client.streamable_http import streamable_http_client

from benchmarks.bench import Bench, Figures, open_bench, run
from benchmarks.book_size import fill_book
from benchmarks.desk import Desk, first_pages, give_the_desk_work
from benchmarks.evidence import PATIENCE_SECONDS, Auditor, add_past, leave_marks, sign, timed, trade_a_little
from benchmarks.load import percentile_ms
from benchmarks.reference import SHARES, give_portfolio, pehra, write_master
from brokers.http import open_session
from gateway.drill.calls import Calls, place
from gateway.drill.scratch import ScratchGateway, scratch_environment
from gateway.ids import new_id

GROWTH = 10
# Under ten orders, and ten checks, a second. Each also comes after the last one's outcome has been inserted.
PAUSE_SECONDS = 0.15

_ORDER = place(quantity=1) | {"intended_duplicate": True}
_TOOLS_ORDER = place(quantity=1)["args"] | {"intended_duplicate": True}
_KITES_ORDER = (
    "exchange=NSE&tradingsymbol=INFY&transaction_type=BUY&quantity=1&order_type=LIMIT&price=1495&product=MIS"
)

Times = dict[str, float]
Probes = Mapping[str, Callable[[], Awaitable[object]]]


class Size(NamedTuple):
    clients: int
    # These two are of the one account that makes every call.
    orders: int
    positions: int
    journal_records: int
    master_rows: int


FULL, QUICK = Size(1_000, 100, 20, 100_000, 15_000), Size(70, 20, 4, 2_400, 1_000)


@dataclass(frozen=True)
class Agent:
    calls: Calls
    name: str

    @property
    def token(self) -> str:
        return str(self.calls.facts["tokens"][self.name])

    async def rest(self, method: str, path: str, body: object = None) -> bytes:
        return await self._send(method, path, f"Bearer {self.token}", json=body)

    async def kite(self, method: str, path: str, form: str | None = None) -> bytes:
        return await self._send(method, path, f"token demo-{self.name}:{self.token}", data=form)

    @asynccontextmanager
    async def mcp_clients(self) -> AsyncIterator[dict[str, mcp.Client]]:
        """The official SDK's client, over each transport."""
        url, headers = self.calls.facts["url"], {"Authorization": f"Bearer {self.token}"}
        bridge = mcp.StdioServerParameters(
            command=sys.executable,
            args=["-m", "gateway.cli", "mcp"],
            env=scratch_environment({"url": url, "token": self.token}),
        )
        async with (
            httpx2.AsyncClient(headers=headers, trust_env=False, timeout=30) as http,
            mcp.Client(streamable_http_client(f"{url}/mcp", http_client=http)) as over_http,
            mcp.Client(bridge) as over_stdio,
        ):
            yield {"mcp_http": over_http, "mcp_stdio": over_stdio}

    async def _send(self, method: str, path: str, authorization: str, **body: Any) -> bytes:
        url, headers = self.calls.facts["url"] + path, {"Authorization": authorization}
        headers["Idempotency-Key"] = new_id()
        async with self.calls.session.request(method, url, headers=headers, **body) as reply:
            content = await reply.read()
        if reply.status not in (200, 201):
            raise RuntimeError(f"{method} {path} was refused: {content!r}")
        return content


async def measure(_: Bench, quick: bool) -> Figures:
    usual = QUICK if quick else FULL
    large = Size(*(each * GROWTH for each in usual))
    small_ms, large_ms = [await _time_all(size, quick) for size in (usual, large)]
    return {
        "usual": usual._asdict(),
        "ten_times": large._asdict(),
        **{
            name: {"usual_ms": ms, "ten_times_ms": large_ms[name], "ratio": round(large_ms[name] / ms, 2)}
            for name, ms in small_ms.items()
        },
    }


async def _time_all(size: Size, quick: bool) -> Times:
    # A broker for each size, or the second would find the first's orders there.
    async with open_bench(0) as bench, open_session(PATIENCE_SECONDS) as patient:
        gateway, repeats = bench.gateway(size.clients), 1 if quick else 5
        usual = gateway.settings | {"verify_seconds": PATIENCE_SECONDS}
        # So that the first orders' fills are soon in the journal, from which the history is copied.
        gateway.settings = usual | {"reconcile_seconds": 0.3}
        try:
            times = {"start_first": await _once(gateway.start())}
            await trade_a_little(Calls(bench.session, gateway.facts), 60 if quick else 500, 1)
            await gateway.stop()
            gateway.settings = usual
            made = await add_past(gateway, size.journal_records)
            times["start_later"] = await _once(gateway.start())
            leave_marks(gateway, made["marks"])
            calls = Calls(bench.session, gateway.facts)
            auditor = Auditor(patient, gateway.facts)
            await sign(auditor, quick)
            times |= await _time_commands(gateway, size, repeats)
            times |= await _time_calls(await _busy_agent(calls, size), 3 * repeats)
            times |= await _time_console(calls, made["samples"][0], repeats)
            return times | {"export": await _once(auditor.download("/v1/exports/decisions"))}
        finally:
            await gateway.stop()


async def _time_commands(gateway: ScratchGateway, size: Size, repeats: int) -> Times:
    commands = {f"pehra_{word.lstrip('-')}": partial(pehra, gateway, word) for word in ("--help", "status")}
    master = write_master(gateway.data_dir.parent, size.master_rows)
    times = await _medians(commands, repeats)
    return times | {"pehra_load": await _once(pehra(gateway, "load", str(master)))}


async def _busy_agent(calls: Calls, size: Size) -> Agent:
    """Its account has not traded, so the positions count as carried in."""
    name, client = list(calls.facts["clients"].items())[-4]
    await give_portfolio(calls, client, size.positions)
    await fill_book(calls, name, client, size.orders)
    return Agent(calls, name)


async def _time_calls(agent: Agent, repeats: int) -> Times:
    order_id = (await agent.calls.call(agent.name, "GET", "/v1/orders")).body["items"][0]["order_id"]
    first = {"kite_first_read": await _once(agent.kite("GET", "/orders"))}
    quotes = urlencode([("i", f"NSE:{symbol}") for symbol in SHARES[:2]])
    paced: dict[str, Callable[[], Awaitable[object]]] = {
        "rest_order": partial(agent.rest, "POST", "/v1/orders", _ORDER),
        "rest_check": partial(agent.rest, "POST", "/v1/orders/check", _ORDER),
        "kite_place": partial(agent.kite, "POST", "/orders/regular", _KITES_ORDER),
    }
    reads: dict[str, Callable[[], Awaitable[object]]] = {
        "rest_read_order": partial(agent.rest, "GET", f"/v1/orders/{order_id}"),
        "rest_orders": partial(agent.rest, "GET", "/v1/orders"),
        "rest_positions": partial(agent.rest, "GET", "/v1/positions"),
        "kite_orders": partial(agent.kite, "GET", "/orders"),
        "kite_positions": partial(agent.kite, "GET", "/portfolio/positions"),
        "kite_quote": partial(agent.kite, "GET", f"/quote?{quotes}"),
    }
    async with agent.mcp_clients() as clients:
        for name, client in clients.items():
            paced[f"{name}_order"] = partial(_use, client, "place_order", _TOOLS_ORDER)
            paced[f"{name}_check"] = partial(_use, client, "check_order", _TOOLS_ORDER)
            reads[f"{name}_positions"] = partial(_use, client, "get_positions", {})
        # Reads come first, since the gateway paces them while orders flow.
        times = first | await _medians(reads, 5 * repeats) | await _medians(paced, repeats, PAUSE_SECONDS)
    return dict(sorted(times.items()))


async def _use(client: mcp.Client, tool: str, arguments: dict[str, Any]) -> None:
    if (result := await client.call_tool(tool, arguments)).is_error:
        raise RuntimeError(f"{tool} was refused: {result.structured_content}")


async def _time_console(calls: Calls, sample: dict[str, str], repeats: int) -> Times:
    desk = Desk(calls.session, calls.facts["url"], calls.facts["tokens"]["risk"])
    visits = await desk.explore(first_pages(sample) | await give_the_desk_work(calls))
    if failed := [each.path for each in visits.values() if each.http >= 400]:
        raise RuntimeError(f"These pages failed: {failed}")
    pages = {name: partial(desk.visit, each.path) for name, each in visits.items()}
    again = await _medians(pages, repeats)
    slowest = max(again, key=again.__getitem__)
    print(f"The slowest of {len(again)} pages is {slowest}.", file=sys.stderr)
    return {
        "console_median_page": sorted(again.values())[len(again) // 2],
        "console_slowest_page": again[slowest],
        "console_slowest_first_view": percentile_ms([each.seconds for each in visits.values()], 100),
    }


async def _medians(probes: Probes, repeats: int, pause: float = 0) -> Times:
    """They take turns, so that a slow moment falls on all alike."""
    seconds: dict[str, list[float]] = {name: [] for name in probes}
    for _ in range(repeats):
        for name, probe in probes.items():
            await asyncio.sleep(pause)
            seconds[name].append((await timed(probe()))[1])
    return {name: percentile_ms(each, 50) for name, each in seconds.items()}


async def _once(work: Awaitable[object]) -> float:
    return round((await timed(work))[1] * 1_000, 1)


if __name__ == "__main__":
    run(__doc__, measure)
