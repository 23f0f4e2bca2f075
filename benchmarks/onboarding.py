"""How long an import of clients takes, and what it does to the orders that flow meanwhile."""

import asyncio
import csv
import io
import time

from benchmarks.bench import Bench, Figures, run
from benchmarks.load import Load, Tally, agents_of, percentile_ms
from brokers.http import open_session
from gateway.drill.calls import Calls

TRADING_CLIENTS = 100
IMPORT_SECONDS_MAX = 600

_HEADER = ("Client code", "PAN", "Segments", "Exposure", "Order value")
# Senders, and the seconds that each pauses between orders.
_STEADY = (4, 0.04)


async def measure(bench: Bench, quick: bool) -> Figures:
    runs = [("csv", 10_000), ("xlsx", 10_000), *([] if quick else [("csv", 100_000)])]
    files = [_file(form, series, count) for series, (form, count) in enumerate(runs)]
    async with bench.gateway(TRADING_CLIENTS) as gateway, open_session(IMPORT_SECONDS_MAX) as session:
        calls = Calls(session, gateway.facts)
        load = Load(bench.session, gateway.facts["url"], agents_of(gateway.facts))
        await load.warm_up()
        figures: Figures = {"orders_alone": _of_orders(await load.run_for(3, *_STEADY))}
        for (form, count), content in zip(runs, files, strict=True):
            importing = asyncio.create_task(_time_import(calls, content, count))
            tally = await _orders_during(load, importing)
            figures[f"{form}_{count}"] = {"seconds": await importing, **_of_orders(tally)}
    return figures


async def _orders_during(load: Load, importing: asyncio.Task[float]) -> Tally:
    return await load.run_until(lambda _: importing.done(), *_STEADY)


async def _time_import(calls: Calls, content: bytes, count: int) -> float:
    started = time.perf_counter()
    reply = await calls.call("risk", "POST", "/v1/client-imports?reason=Benchmark", content)
    if reply.http != 200 or reply.body["created"] != count:
        raise RuntimeError(f"The import failed: {reply.body}")
    return round(time.perf_counter() - started, 2)


def _of_orders(tally: Tally) -> dict[str, object]:
    latencies = {f"order_p{each}_ms": percentile_ms(tally.latencies, each) for each in (50, 99, 100)}
    return {"orders": len(tally.latencies), **latencies, "denied": dict(tally.refusals) or 0}


def _file(form: str, series: int, count: int) -> bytes:
    """Every client has a PAN and an exposure of its own, so that nothing is saved by remembering."""

    def row(number: int) -> tuple[str, ...]:
        pan = f"AB{chr(65 + series)}P{chr(65 + number // 10_000)}{number % 10_000:04d}Z"
        return f"0{series}{number:06d}", pan, "equity, derivatives", f"{500_000 + number:,}", "Rs 2.5 lakh"

    rows = [_HEADER, *map(row, range(count))]
    if form == "csv":
        text = io.StringIO()
        csv.writer(text).writerows(rows)
        return text.getvalue().encode()
    import xlsxwriter

    saved = io.BytesIO()
    with xlsxwriter.Workbook(saved) as book:
        sheet = book.add_worksheet()
        for number, cells in enumerate(rows):
            sheet.write_row(number, 0, cells)
    return saved.getvalue()


if __name__ == "__main__":
    run(__doc__, measure)
