"""The pack in force: the one that ships with Pehra, and with it the firm's own controls."""

import asyncio
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import msgspec
import structlog
from sqlalchemy import Connection
from sqlalchemy.dialects.postgresql import insert

from gateway.directory import tables
from gateway.errors import CannotStart, Unavailable
from gateway.policy.engine import Engine
from gateway.policy.firm import PackBroken, Report, build_with_firm, check_firm
from gateway.policy.pack import Pack
from gateway.policy.verdict import Verdict

Sources = dict[str, str]

log = structlog.get_logger()


def keep_sources(connection: Connection, pack: Pack) -> None:
    """Every revision that may decide an order is kept, so that its decisions can be made again."""
    connection.execute(
        insert(tables.policies).values(revision=pack.revision, sources=pack.sources).on_conflict_do_nothing()
    )


class Compiler:
    def __init__(self, opa: Path, cache_dir: Path) -> None:
        self._tools = opa, cache_dir

    async def build(self, sources: Sources) -> Pack:
        return await asyncio.to_thread(build_with_firm, sources, *self._tools)

    async def check(self, sources: Sources) -> Report:
        return await asyncio.to_thread(check_firm, sources, *self._tools)


class ActivePolicy:
    """An engine that follows the sources in the database. The old pack decides until the new one is ready."""

    def __init__(
        self,
        pack: Pack,
        sources: Sources,
        wanted: Callable[[], Sources],
        compiler: Compiler,
        engine_for: Callable[[Pack], Engine],
    ) -> None:
        self.pack = pack
        self.compiler = compiler
        self._sources = sources
        self._wanted = wanted
        self._engine_for = engine_for
        self._engine = engine_for(pack)
        self._unbuildable: str | None = None
        self._deciding: Counter[int] = Counter()
        self._switching = asyncio.Lock()

    @property
    def problem(self) -> str | None:
        return self._unbuildable or self._engine.problem

    async def decide(self, facts: bytes) -> Verdict:
        # Deciding without a control that the firm has put in force could be a wrong allow.
        if self._unbuildable and _needs_firm_controls(facts):
            raise Unavailable("policy", self._unbuildable)
        engine = self._engine
        self._deciding[id(engine)] += 1
        try:
            return await engine.decide(facts)
        finally:
            self._deciding[id(engine)] -= 1

    async def maintain(self) -> None:
        async with self._switching:
            if (sources := self._wanted()) != self._sources:
                await self._switch(sources)
            self._unbuildable = None
        await self._engine.maintain()

    async def close(self) -> None:
        await self._engine.close()

    async def _switch(self, sources: Sources) -> None:
        try:
            pack = await self.compiler.build(sources)
            engine = await asyncio.to_thread(self._engine_for, pack)
        except (PackBroken, CannotStart, OSError) as error:
            if not self._unbuildable:
                log.error("policy_not_built", cause=str(error))
            self._unbuildable = "this process cannot build the firm's controls"
            raise Unavailable("policy", self._unbuildable) from None
        try:
            await engine.maintain()
        except Unavailable:
            self._unbuildable = "this process has not yet taken up the firm's controls"
            await engine.close()
            raise
        old, self._engine, self.pack, self._sources = self._engine, engine, pack, sources
        log.info("policy_switched", revision=pack.revision)
        self._unbuildable = None
        # Closing it under an order would deny that order.
        while self._deciding[id(old)]:
            await asyncio.sleep(0.01)
        del self._deciding[id(old)]
        await old.close()


def _needs_firm_controls(facts: bytes) -> bool:
    """They never apply to a cancel or an exit, which the old pack therefore judges as the new one would."""
    request = msgspec.json.decode(facts)
    return request["op"] != "CANCEL_ORDER" and (request["order"] or {}).get("exit") is not True
