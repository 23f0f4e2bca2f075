"""What loading a 150,000-row master does to orders, and what it and a 200-position portfolio cost a decision."""

import asyncio
import random
import sys
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from pathlib import Path

from benchmarks.bench import Bench, Figures, resident_mb, run
from benchmarks.load import Load, Tally, agents_of, percentile_ms
from gateway.demo.reference import TRADE_DATE
from gateway.drill.calls import Calls, place
from gateway.drill.scratch import ScratchGateway, scratch_environment

MASTER_ROWS = 150_000
CLIENTS = 20
SHARES = [f"SHARE{number}" for number in range(100)]
# Ten long options on each of ten underlyings.
OPTIONS = [(f"UNDER{number // 10}", 100 + number % 10) for number in range(100)]
# Keeps each client under ten a second.
ROUND_SECONDS = 0.11

_HEADER = (
    "instrument_token,exchange_token,tradingsymbol,name,last_price,expiry,strike,tick_size,lot_size,"
    "instrument_type,segment,exchange"
)


async def measure(bench: Bench, quick: bool) -> Figures:
    master, history = write_master(bench.folder, MASTER_ROWS), bench.folder / "history.csv"
    history.write_text("\n".join(_history_rows()) + "\n")
    async with bench.gateway(CLIENTS, "without") as without, bench.gateway(CLIENTS) as gateway:
        calls = Calls(bench.session, gateway.facts)
        senders = agents_of(gateway.facts)
        loading = await _load_under_orders(
            gateway, master, Load(bench.session, gateway.facts["url"], senders[4:])
        )
        await pehra(gateway, "load", str(history))
        await give_portfolio(calls, "DEMO4", len(SHARES) + len(OPTIONS))
        plain = Load(bench.session, without.facts["url"], agents_of(without.facts)[:1])
        flat, holder = (Load(bench.session, gateway.facts["url"], [sender]) for sender in senders[2:4])
        medians = await _take_turns(calls, [plain, flat, holder], 60 if quick else 250)
    return {
        "load": loading,
        "lone_p50_ms": dict(zip(("no_master", "master", "master_and_200_positions"), medians, strict=True)),
        "master_ratio": round(medians[1] / medians[0], 2),
        "portfolio_ratio": round(medians[2] / medians[1], 2),
    }


async def _load_under_orders(gateway: ScratchGateway, master: Path, load: Load) -> Figures:
    await load.warm_up()
    before = await load.run_for(3, 1, 0.01)
    pid = gateway.facts["pids"]["gateway"]
    base_mb = peak_mb = resident_mb(pid)
    loading = asyncio.create_task(pehra(gateway, "load", str(master)))
    flowing = asyncio.create_task(load.run_until(lambda _: loading.done(), 1, 0.01))
    while not loading.done():
        peak_mb = max(peak_mb, await asyncio.to_thread(resident_mb, pid))
        await asyncio.wait([loading], timeout=0.1)
    during = await flowing
    await loading
    return {
        "rows": MASTER_ROWS,
        "added_mb": peak_mb - base_mb,
        "orders_meanwhile": len(during.latencies),
        "refused": during.refusals.total(),
        "p50_ratio_meanwhile": round(
            percentile_ms(during.latencies, 50) / percentile_ms(before.latencies, 50), 2
        ),
        "slowest_ms": percentile_ms(during.latencies, 100),
    }


async def pehra(gateway: ScratchGateway, *words: str) -> None:
    environment = scratch_environment({"data_dir": gateway.data_dir})
    child = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "gateway.cli", *words, env=environment, stdout=asyncio.subprocess.DEVNULL
    )
    if await child.wait():
        raise RuntimeError(f"`pehra {' '.join(words)}` failed.")


async def _take_turns(calls: Calls, loads: Sequence[Load], rounds: int) -> list[float]:
    """A quote moves in each round, so portfolios are revalued as often as in a live market."""
    tallies = [Tally() for _ in loads]
    for number in range(rounds):
        await calls.sim(
            "quotes", {"exchange": "NSE", "symbol": SHARES[0], "last_price": f"{100 + number % 7}"}
        )
        for load, tally in zip(loads, tallies, strict=True):
            await asyncio.sleep(ROUND_SECONDS / len(loads))
            await load.send(load.senders[0], place(quantity=1), tally)
    if refused := [tally.refusals for tally in tallies if tally.refusals]:
        raise RuntimeError(f"Orders were refused: {refused}")
    return [percentile_ms(tally.latencies, 50) for tally in tallies]


async def give_portfolio(calls: Calls, client: str, positions: int) -> None:
    shares = [("NSE", symbol, "MIS", "100", dict[str, object]()) for symbol in SHARES[: positions // 2]]
    options = [
        ("NFO", _option(*each), "NRML", "2", {"kind": "call", "underlying": each[0], "strike": each[1]})
        for each in OPTIONS[: positions // 2]
    ]
    for exchange, symbol, product, price, terms in (*shares, *options):
        named = {"exchange": exchange, "symbol": symbol}
        await calls.sim("instruments", named | {"last_price": price, "tick": "0.05", "lot": 1} | terms)
        await calls.sim("positions", named | {"client": client, "product": product, "quantity": 10})


def _option(underlying: str, strike: int) -> str:
    return f"{underlying}27JAN{strike}CE"


def write_master(folder: Path, rows: int) -> Path:
    (file := folder / "master.csv").write_text("\n".join(_master_rows(rows)) + "\n")
    return file


def _master_rows(rows: int) -> Iterator[str]:
    yield _HEADER
    for token, symbol in enumerate(SHARES, 1):
        yield f"{token},{token},{symbol},{symbol} LIMITED,0,,0,0.05,1,EQ,NSE,NSE"
    for number in range(rows - len(SHARES)):
        token, underlying, strike = number + 1_000, f"UNDER{number % 250}", 100 + number // 250
        yield f"{token},{token},{_option(underlying, strike)},{underlying},0,2027-01-25,{strike},0.05,10,CE,NFO-OPT,NFO"


def _history_rows() -> Iterator[str]:
    draw = random.Random(1)
    days = [
        day
        for back in range(730, 0, -1)
        if (day := date.fromisoformat(TRADE_DATE) - timedelta(back)).weekday() < 5
    ]
    yield "Date,Symbol,Open,High,Low,Close,Volume"
    for symbol in (*SHARES, *dict(OPTIONS)):
        close = 100.0
        for day in days:
            close *= 1 + draw.gauss(0, 0.01)
            yield f"{day},{symbol},{close:.2f},{close:.2f},{close:.2f},{close:.2f},1000"


if __name__ == "__main__":
    run(__doc__, measure)
