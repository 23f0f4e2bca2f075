"""Where a running gateway's time goes: to each stage of the path, and to each process."""

from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any, get_args

import aiohttp
import psutil
from prometheus_client.parser import text_string_to_metric_families

from gateway.pipeline.laps import Stage

_STAGES = "pehra_order_stage_seconds"


class Costs:
    """Adds up what is spent inside each `counting` block."""

    def __init__(self, session: aiohttp.ClientSession) -> None:
        self._session = session
        self._totals: defaultdict[str, float] = defaultdict(float)

    @asynccontextmanager
    async def counting(self, facts: dict[str, Any]) -> AsyncIterator[None]:
        before = await self._read(facts)
        yield
        for name, value in (await self._read(facts)).items():
            self._totals[name] += value - before.get(name, 0)

    def stages_ms(self) -> dict[str, float]:
        """The mean of each, waiting included."""
        totals = self._totals
        return {
            stage: round(1000 * totals[f"{stage}_sum"] / totals[f"{stage}_count"], 2)
            for stage in get_args(Stage)
        }

    def processor_us(self) -> dict[str, int]:
        """For each request that was sent."""
        names = "event_loop", "other_threads", "redis", "postgres"
        return {name: round(1e6 * self._totals[name] / self._totals["broker_count"]) for name in names}

    async def _read(self, facts: dict[str, Any]) -> dict[str, float]:
        headers = {"Authorization": f"Bearer {facts['tokens']['risk']}"}
        async with self._session.get(f"{facts['url']}/metrics", headers=headers) as reply:
            families = text_string_to_metric_families(await reply.text())
        stages = next(family for family in families if family.name == _STAGES)
        pids = facts["pids"]
        gateway = psutil.Process(pids["gateway"])
        loop = next(each.user_time + each.system_time for each in gateway.threads() if each.id == gateway.pid)
        return {
            **{each.labels["stage"] + each.name.removeprefix(_STAGES): each.value for each in stages.samples},
            "event_loop": loop,
            "other_threads": sum(gateway.cpu_times()[:2]) - loop,
            "redis": _seconds_with_children(pids["redis"]),
            "postgres": _seconds_with_children(pids["postgres"]),
        }


def _seconds_with_children(pid: int) -> float:
    parent, total = psutil.Process(pid), 0.0
    for process in (parent, *parent.children()):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total
