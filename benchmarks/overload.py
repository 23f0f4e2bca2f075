"""What gets through past capacity, and what one noisy client costs the others."""

import asyncio
import itertools
import resource
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import msgspec
import psutil

from benchmarks.bench import Bench, Figures, run
from benchmarks.callers import Callers, Reply, Timings, closed_loop, open_loop, request
from benchmarks.load import CONCURRENCY
from gateway.drill.calls import Calls, cancel, place

CLIENTS = 1_000
TIMES_CAPACITY = (0.5, 2, 3)
# These clients send only cancels and exits, or only noise.
LEAVERS, NOISY = 40, 12
URGENT_PER_SECOND = 10
KILLS_PER_SECOND = 2
QUIET_PER_SECOND = 40
NOISY_BOOK_ORDERS = 500
PATIENCE_SECONDS = 120

_RESTING = place(symbol="SAIL", quantity=1, limit_price="99.00")
_ENTRY = place(quantity=200, limit_price="1500.00")
_EXIT = place(side="SELL", quantity=1, limit_price="1500.00")


class Scene:
    def __init__(self, bench: Bench, facts: dict[str, Any]) -> None:
        self.callers = Callers(facts["url"])
        self._bench = bench
        self._facts = facts
        self._process = psutil.Process(facts["pids"]["gateway"])
        self._killed, *names = facts["clients"]
        self._leavers, self._noisy = names[:LEAVERS], names[LEAVERS : LEAVERS + NOISY]
        self._everyones = [self._order(name, _RESTING) for name in facts["clients"]]
        self._orders = itertools.cycle(self._everyones[1 + LEAVERS + NOISY :])

    async def take_positions(self) -> None:
        entries = [self._order(name, _ENTRY) for name in (*self._leavers, *self._noisy)]
        await closed_loop(self.callers.ask, iter(entries), 16, PATIENCE_SECONDS)

    async def at_the_open(self) -> Figures:
        """Every client sends one order at once, on a new connection, and has its account read first."""
        ask, count = partial(self.callers.ask, afresh=True), len(self._everyones)
        return (await closed_loop(ask, iter(self._everyones), count, PATIENCE_SECONDS)).figures()

    async def capacity(self, seconds: float) -> tuple[float, Figures]:
        timings = await closed_loop(self.callers.ask, self._orders, CONCURRENCY, seconds)
        return timings.per_second(201), {"per_second": timings.per_second(201), **timings.figures()}

    async def overloaded(self, name: str, per_second: float, seconds: float) -> Figures:
        ask, exits = self.callers.ask, itertools.cycle(self._order(each, _EXIT) for each in self._leavers)
        cancels = await self._cancels(round(URGENT_PER_SECOND * seconds))
        before, started = await self._bench.ledger_entries(0), time.perf_counter()
        orders, *urgent = await asyncio.gather(
            open_loop(ask, self._orders, per_second, seconds),
            open_loop(ask, cancels, URGENT_PER_SECOND, seconds),
            open_loop(ask, exits, URGENT_PER_SECOND, seconds),
            self._kills(seconds),
        )
        took = time.perf_counter() - started
        passed = round(await self._bench.ledger_entries(before) / took)
        return {
            name: {"offered_per_second": round(per_second), "in_ledger_per_second": passed},
            f"{name}_orders": orders.figures(),
            f"{name}_503": orders.latency(503),
            **{
                f"{name}_{kind}": each.figures()
                for kind, each in zip(("cancels", "exits", "kills"), urgent, strict=True)
            },
        }

    async def beside_noise(self, seconds: float) -> Figures:
        noises, ask = await self._noises(), self.callers.ask
        figures: Figures = {"quiet_alone": await self._quiet(seconds)}
        for name, noise in noises.items():
            asking = partial(ask, afresh=name == "connections")
            quiet, noisy = await asyncio.gather(
                self._quiet(seconds), closed_loop(asking, itertools.repeat(noise), CONCURRENCY, seconds)
            )
            figures[f"quiet_beside_{name}"] = quiet | {"noise_per_second": noisy.per_second()}
        return figures

    async def _quiet(self, seconds: float) -> Figures:
        before = sum(self._process.cpu_times()[:2])
        timings = await open_loop(self.callers.ask, self._orders, QUIET_PER_SECOND, seconds)
        busy = (sum(self._process.cpu_times()[:2]) - before) / (timings.ended - timings.started)
        return timings.figures() | {"gateway_cores": round(busy, 2)}

    async def _noises(self) -> dict[str, bytes]:
        """Each is another client's, so that none inherits a debt or a runaway's kill."""
        names = iter(self._noisy)
        reader, kite_reader = next(names), next(names)
        order_id = await self._place(reader)
        await self._fill_book(kite_reader)
        kites = f"token demo-{kite_reader}:{self._facts['tokens'][kite_reader]}"
        return {
            "429s": self._order(next(names), _RESTING),
            "403s": self._order(next(names), place(quantity=400)),
            "422s": self._order(next(names), place(quantity=0)),
            "exits": self._order(next(names), _EXIT),
            "stray_cancels": self._order(next(names), cancel("none")),
            "order_reads": self._request(reader, "GET", f"/v1/orders/{order_id}"),
            "checks": self._request(next(names), "POST", "/v1/orders/check", _RESTING),
            "kite_books": request(kites, "GET", "/orders"),
            "connections": self._request(next(names), "GET", "/v1/positions"),
        }

    async def _fill_book(self, name: str) -> None:
        """At the broker, where no rate limit applies."""
        calls = Calls(self._bench.session, self._facts)
        what = {"exchange": "NSE", "symbol": "SAIL", "side": "BUY", "quantity": 1, "product": "MIS"}
        for _ in range(NOISY_BOOK_ORDERS):
            await calls.sim(
                "outside-orders", what | {"client": self._facts["clients"][name], "price": "99.00"}
            )

    async def _cancels(self, count: int) -> Iterator[bytes]:
        names = list(itertools.islice(itertools.cycle(self._leavers), count))
        placed = await asyncio.gather(*map(self._place, names))
        # Their rate slots come free.
        await asyncio.sleep(1)
        return (self._order(name, cancel(order_id)) for name, order_id in zip(names, placed, strict=True))

    async def _kills(self, seconds: float) -> Timings:
        """Each on a new connection, as `pehra kill` sends it."""
        body = {"scope": "client", "target": self._facts["clients"][self._killed], "reason": "Benchmark"}
        kills = itertools.repeat(self._request("risk", "POST", "/v1/kill-switches", body))
        return await open_loop(partial(self.callers.ask, afresh=True), kills, KILLS_PER_SECOND, seconds)

    async def _place(self, name: str) -> str:
        reply: Reply = await self.callers.ask(self._order(name, _RESTING))
        if reply.status != 201:
            raise RuntimeError(f"An order that the benchmark needs was not placed: {reply}")
        return str(msgspec.json.decode(reply.body)["order_id"])

    def _order(self, name: str, sir: object) -> bytes:
        return self._request(name, "POST", "/v1/orders", sir)

    def _request(self, name: str, method: str, path: str, body: object = None) -> bytes:
        return request(f"Bearer {self._facts['tokens'][name]}", method, path, body)


async def measure(bench: Bench, quick: bool) -> Figures:
    seconds, noise_seconds = (5, 2) if quick else (20, 10)
    async with bench.gateway(bench.clients) as gateway:
        scene = Scene(bench, gateway.facts)
        figures: Figures = {"load": f"{bench.clients} clients, {seconds} s at each load; orders that rest"}
        figures["at_the_open"] = await scene.at_the_open()
        await scene.take_positions()
        figures |= await scene.beside_noise(noise_seconds)
        capacity, figures["capacity"] = await scene.capacity(seconds)
        for times in TIMES_CAPACITY:
            figures |= await scene.overloaded(f"at_{times}x", times * capacity, seconds)
        scene.callers.close()
    return figures


if __name__ == "__main__":
    # Each request that waits holds a connection.
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard if hard > 0 else 10_240, hard))
    run(__doc__, measure, CLIENTS)
