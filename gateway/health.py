"""Which parts stand in the way of an order now."""

import asyncio
from collections.abc import Callable, Mapping

import structlog

log = structlog.get_logger()


class Health:
    def __init__(self, checks: Mapping[str, Callable[[], str | None]]) -> None:
        # No problem, since orders still pass. It asks a load balancer to send them elsewhere.
        self.is_draining = False
        self._checks = checks
        self._logged: dict[str, str] = {}

    @property
    def parts(self) -> list[str]:
        return list(self._checks)

    def problems(self) -> dict[str, str]:
        return {part: problem for part, check in self._checks.items() if (problem := check())}

    async def until_ready(self) -> None:
        while self.problems():
            await asyncio.sleep(0.02)

    async def log_changes(self) -> None:
        problems = self.problems()
        for part in self._logged.keys() - problems.keys():
            log.info("part_ready", part=part)
        for part in problems.keys() - self._logged.keys():
            log.error("part_not_ready", part=part, problem=problems[part])
        self._logged = problems
