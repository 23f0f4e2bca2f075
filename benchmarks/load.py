"""Many clients sending a mix of places, modifies and cancels, each waiting for its answer."""

import asyncio
import itertools
import random
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import aiohttp
import msgspec

from gateway.drill.calls import cancel, modify, place
from gateway.ids import new_id

# Enough to keep either contender busy throughout.
CONCURRENCY = 256
LONE_PAUSE_SECONDS = 0.005
MIX = "55% resting places, 10% places that fill, 15% modifies, 20% cancels"

_OPTION = {"exchange": "NFO", "symbol": "NIFTY27JAN26500CE", "quantity": 65, "product": "NRML"}
_RESTING = (
    {"quantity": 1, "limit_price": "1490.00"},
    {"symbol": "M&M", "quantity": 1, "limit_price": "2980.00", "product": "CNC"},
    {"symbol": "SAIL", "side": "SELL", "quantity": 10, "limit_price": "102.00"},
)


@dataclass
class Sender:
    authorization: str
    trades_options: bool = True
    resting: deque[tuple[str, dict[str, Any]]] = field(default_factory=deque)
    is_long: bool = False

    def next_request(self, draw: random.Random) -> dict[str, Any]:
        roll = draw.random()
        if roll < 0.20 and self.resting:
            return cancel(self.resting.popleft()[0])
        if roll < 0.35 and self.resting:
            order_id, args = self.resting.popleft()
            return modify(order_id, quantity=args["quantity"] * 2, limit_price=args["limit_price"])
        if roll < 0.90:
            return place(**draw.choice(_RESTING)) | {
                "provenance": {"user_message": "Buy the dip, and sell the rip"}
            }
        self.is_long = not self.is_long
        side = "BUY" if self.is_long else "SELL"
        if self.trades_options:
            return place(**_OPTION, side=side, limit_price="80.00")
        return place(side=side, quantity=1, limit_price="1500.00", product="CNC")


@dataclass
class Tally:
    seconds: float = 0
    latencies: list[float] = field(default_factory=list)
    sent: Counter[str] = field(default_factory=Counter)
    refusals: Counter[str] = field(default_factory=Counter)


class Outcome(NamedTuple):
    order_id: str
    refusal: str | None


class Load:
    def __init__(self, session: aiohttp.ClientSession, url: str, senders: Sequence[Sender]) -> None:
        self.url = url
        self.senders = senders
        self._session = session
        self._turns = itertools.cycle(senders)
        self._draw = random.Random(1)

    async def run_for(self, seconds: float, concurrency: int = CONCURRENCY, pause: float = 0) -> Tally:
        end = time.perf_counter() + seconds
        return await self.run_until(lambda _: time.perf_counter() >= end, concurrency, pause)

    async def run_until(
        self, is_done: Callable[[Tally], bool], concurrency: int = CONCURRENCY, pause: float = 0
    ) -> Tally:
        tally, started = Tally(), time.perf_counter()

        async def work() -> None:
            while not is_done(tally):
                sender = next(self._turns)
                await self.send(sender, sender.next_request(self._draw), tally)
                if pause:
                    await asyncio.sleep(pause)

        await asyncio.gather(*(work() for _ in range(concurrency)))
        tally.seconds = time.perf_counter() - started
        return tally

    async def offer(self, per_second: float, seconds: float) -> Tally:
        """An open loop: each request is due at its own moment, whether or not the earlier ones are answered."""
        tally, due = Tally(seconds), time.perf_counter()
        async with asyncio.TaskGroup() as requests:
            for _ in range(round(per_second * seconds)):
                due += self._draw.expovariate(per_second)
                while (early := due - time.perf_counter()) > 0:
                    await asyncio.sleep(max(early, 0.001))
                sender = next(self._turns)
                requests.create_task(self.send(sender, sender.next_request(self._draw), tally, due))
        return tally

    async def warm_up(self) -> None:
        """Each client's first order has its account read from the broker."""
        await self.run_until(
            lambda tally: len(tally.latencies) + tally.refusals.total() >= len(self.senders), 16
        )

    async def send(self, sender: Sender, sir: dict[str, Any], tally: Tally, due: float = 0) -> None:
        started = due or time.perf_counter()
        order_id, refusal = await self.ask(sender, sir)
        if refusal:
            tally.refusals[refusal] += 1
            return
        tally.latencies.append(time.perf_counter() - started)
        tally.sent[sir["op"]] += 1
        if "provenance" in sir:
            sender.resting.append((order_id, sir["args"]))

    async def ask(self, sender: Sender, sir: dict[str, Any]) -> Outcome:
        headers = {"Authorization": sender.authorization, "Idempotency-Key": new_id()}
        body = msgspec.json.encode(sir)
        async with self._session.post(f"{self.url}/v1/orders", data=body, headers=headers) as reply:
            answer = msgspec.json.decode(await reply.read())
        if reply.status == 201:
            return Outcome(answer["order_id"], None)
        return Outcome("", answer["reasons"][0]["code"] if answer.get("reasons") else str(reply.status))


def agents_of(facts: dict[str, Any]) -> list[Sender]:
    return [
        Sender(f"Bearer {facts['tokens'][name]}", client != "DEMO2")
        for name, client in facts["clients"].items()
    ]


def percentile_ms(seconds: Sequence[float], percent: float) -> float:
    return round(sorted(seconds)[min(int(len(seconds) * percent / 100), len(seconds) - 1)] * 1000, 2)
