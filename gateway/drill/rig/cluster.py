"""Several gateways on shared PostgreSQL, Redis and ClickHouse, each store behind a proxy."""

import asyncio
import shutil
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

from gateway.drill.oracle.evidence import Stored
from gateway.drill.rig.base import Rig, all_of
from gateway.drill.rig.journal import JournalDatabase
from gateway.drill.rig.proxy import Host, Proxy
from gateway.drill.rig.server import Server
from gateway.ids import new_id
from gateway.services import stores
from gateway.services.cluster import PORT
from gateway.services.probes import LOOPBACK


class Cluster(Rig):
    """`servers` and `proxies` are keyed by the name under which the gateway reports each part."""

    journal: JournalDatabase

    def __init__(
        self,
        clients: int,
        settings: Mapping[str, object] | None = None,
        *,
        gateways: int = 2,
        with_opa: bool = False,
        clickhouse_url: str | None = None,
    ) -> None:
        """With `clickhouse_url`, the journal is a scratch database on that server, dropped at the end."""
        super().__init__(clients, settings)
        self.servers: dict[str, Server] = {}
        self.proxies: dict[str, Proxy] = {}
        self._gateways = gateways
        self._with_opa = with_opa
        self._clickhouse_url = clickhouse_url

    @property
    def redis_url(self) -> str:
        return stores.redis_url(self._folder)

    @property
    def opa_url(self) -> str:
        return stores.opa_url(self._folder)

    async def revive_witnesses(self) -> None:
        await all_of(
            super().revive_witnesses(), *([] if self._clickhouse_url else [self.servers["journal"].revive()])
        )

    async def put_back_lost_records(self) -> bool:
        return await self.journal.put_back()

    async def final_records(self) -> list[Stored]:
        await self._stop_gateways()
        return await self.journal.records()

    @asynccontextmanager
    async def postgres_emptied(self) -> AsyncIterator[None]:
        """A newly made database takes its place, until its data is put back."""
        server, data = self.servers["postgres"], self._folder.path / "postgres"
        await server.stop()
        kept = data.rename(data.with_name("postgres-kept"))
        await server.start()
        yield
        await server.stop()
        await asyncio.to_thread(shutil.rmtree, data)
        kept.rename(data)
        await server.start()

    async def _start(self) -> None:
        starts = [self._start_broker(), self._start_journal(), self._start_postgres(), self._start_redis()]
        await all_of(*starts, *([self._start_opa()] if self._with_opa else []))
        await self._start_gateways(self._gateways)

    async def _start_journal(self) -> None:
        if (url := self._clickhouse_url) is None:
            self.servers["journal"], url = self._clickhouse_front(self._folder.path / "journal")
            await self.servers["journal"].start()
        self.journal = JournalDatabase(self._session, url, f"pehra_drill_{new_id()}")
        await self.journal.create()
        if self._clickhouse_url:
            self._held.push_async_callback(self.journal.drop)
        port = await self._proxy("journal", self.journal.host).listen_on_loopback()
        self._settings["clickhouse_url"] = self.journal.url_at(f"{LOOPBACK}:{port}")

    async def _start_postgres(self) -> None:
        self.servers["postgres"] = self._server(stores.postgres(self._programs, self._folder))
        await self.servers["postgres"].start()
        direct, proxied = (self._folder.sockets / f".s.PGSQL.{port}" for port in (PORT, PORT + 1))
        await self._proxy("postgres", direct).listen_at(proxied)
        url = stores.postgres_url(self._folder)
        self._settings["postgres_url"] = url.replace(f"port={PORT}", f"port={PORT + 1}")

    async def _start_redis(self) -> None:
        self.servers["redis"] = self._server(stores.redis(self._programs, self._folder))
        await self.servers["redis"].start()
        self._settings["redis_url"] = await self._proxied_url("redis", self.redis_url)

    async def _start_opa(self) -> None:
        self.servers["policy"] = self._server(stores.opa(self._programs, self._folder))
        await self.servers["policy"].start()
        self._settings["opa_url"] = await self._proxied_url("policy", self.opa_url)

    async def _proxied_url(self, part: str, url: str) -> str:
        direct = Path(url.removeprefix("unix://"))
        await self._proxy(part, direct).listen_at(direct.with_suffix(".proxy"))
        return f"unix://{direct.with_suffix('.proxy')}"

    def _proxy(self, part: str, store: Path | Host) -> Proxy:
        self.proxies[part] = Proxy(store)
        self._held.push_async_callback(self.proxies[part].close)
        return self.proxies[part]
