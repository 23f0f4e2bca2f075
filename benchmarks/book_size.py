"""What an order costs for a client with 10 earlier orders that day, and with 3,000 and 30,000."""

import asyncio

from benchmarks.bench import Bench, Figures, run
from benchmarks.load import Load, Tally, agents_of, percentile_ms
from gateway.drill.calls import Calls, place

SIZES = (10, 3_000, 30_000)
# Keeps each client under ten a second.
ROUND_SECONDS = 0.11


async def measure(bench: Bench, quick: bool) -> Figures:
    sizes = SIZES[:2] if quick else SIZES
    async with bench.gateway(len(sizes)) as gateway:
        calls = Calls(bench.session, gateway.facts)
        for (agent, client), size in zip(gateway.facts["clients"].items(), sizes, strict=True):
            await fill_book(calls, agent, client, size)
        load = Load(bench.session, gateway.facts["url"], agents_of(gateway.facts))
        tallies = [Tally() for _ in sizes]
        for _ in range(50 if quick else 200):
            for sender, tally in zip(load.senders, tallies, strict=True):
                await asyncio.sleep(ROUND_SECONDS / len(sizes))
                await load.send(sender, place(quantity=1), tally)
    medians = [percentile_ms(tally.latencies, 50) for tally in tallies]
    return {
        f"after_{size}_orders": {
            "p50_ms": median,
            "p99_ms": percentile_ms(tally.latencies, 99),
            "refused": tally.refusals.total(),
            "p50_ratio": round(median / medians[0], 2),
        }
        for size, median, tally in zip(sizes, medians, tallies, strict=True)
    }


async def fill_book(calls: Calls, agent: str, client: str, size: int) -> None:
    """Placed at the broker, since ten a second would take an hour. One in five rests, and the others fill."""
    order = {"client": client, "exchange": "NSE", "symbol": "SAIL", "quantity": 1, "product": "MIS"}
    for number in range(size):
        terms = {"side": "SELL" if number % 2 else "BUY", "price": "100.00"}
        await calls.sim(
            "outside-orders", order | (terms if number % 5 else {"side": "BUY", "price": "99.00"})
        )
    while True:
        positions = (await calls.call(agent, "GET", "/v1/positions")).body
        if (
            positions.get("as_of")
            and sum(row["open_buy_quantity"] for row in positions["items"]) == size // 5
        ):
            return
        await asyncio.sleep(0.2)


if __name__ == "__main__":
    run(__doc__, measure)
