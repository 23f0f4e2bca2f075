"""What compose.yaml describes, as plain processes on loopback: its commands, files, roles and settings."""

import asyncio
import json
import os
import subprocess
from contextlib import aclosing
from urllib.parse import urlsplit

from aiohttp import web
from redis.asyncio import Redis

from audit.store import TABLE
from gateway.drill.calls import Calls
from gateway.drill.rig.base import Node, Rig, all_of
from gateway.drill.rig.journal import JournalDatabase
from gateway.operations.migrate import migrate
from gateway.services import stores
from gateway.services.probes import accepts_connections, free_port
from gateway.settings import Settings
from tests.account import eventually
from tests.operations.compose import copy_with_secrets, services_in
from tests.operations.doorkeeper import Doorkeeper

# A Keeper in memory. The embedded engine can then make a replicated table, which stays read-only.
_KEEPER = """<clickhouse>
<zookeeper><implementation>testkeeper</implementation></zookeeper><macros><shard>1</shard><replica>1</replica></macros>
</clickhouse>"""


class Deployment(Rig):
    def __init__(self, clients, settings, gateways):
        super().__init__(clients, settings)
        self._gateways = gateways

    def postgres_as(self, role, database="pehra"):
        return stores.postgres_url(self._folder).replace("pehra@/postgres", f"{role}@/{database}")

    async def final_records(self):
        await self._stop_gateways()
        rows = await self.journal.run(f"SELECT DISTINCT body FROM pehra.{TABLE} FORMAT TSVRaw")
        return list(map(json.loads, rows.splitlines()))

    async def reconcilers(self):
        """How many processes have not given up their accounts."""
        async with aclosing(Redis.from_url(self._settings["redis_url"])) as redis:
            return sum([await redis.zcard(key) for key in await redis.keys("*:alive")])

    async def start_balancer(self, program):
        """Returns its address. It reaches the gateways from 127.0.0.1."""
        port, ping, service = free_port(), free_port(), self.services["balancer"]
        changes = {":8443": f"127.0.0.1:{port}", ":8082": f":{ping}", "/etc/": f"{self.copy}/deploy/"}
        environment = {
            "GATEWAYS": " ".join(f"127.0.0.1:{node.gateway.port}" for node in self.nodes),
            "TLS_FOLDER": str(self.copy / "deploy/secrets"),
        }
        assert environment.keys() == service["environment"].keys()
        await self._run([program, *service["command"]], changes, environment, port)
        return f"https://127.0.0.1:{port}"

    async def _start(self):
        self.copy = copy_with_secrets(self._root / "copy")
        self.services = services_in(self.copy, "ASK_OPA")
        given = self.services["gateway1"]["environment"]
        self._settings = {name[6:].lower(): value for name, value in given.items()} | self._settings
        await all_of(
            self._start_broker(),
            self._start_postgres(),
            self._start_clickhouse(),
            self._start_redis(),
            self._start_opa(),
        )
        owners = Settings(
            postgres_url=self.postgres_as("pehra_owner"), clickhouse_url=self.owner_url("pehra")
        )
        await migrate(owners, self.services["migrate"]["command"][-1])
        self.nodes = [Node(self._root / f"gateway{n}", self._settings) for n in range(self._gateways)]
        for node in self.nodes:
            # The drill's own entry point alters the journal's table.
            node.gateway.entry = "gateway.cli"
            self._held.push_async_callback(node.remove)
        await all_of(*(node.gateway.start() for node in self.nodes))
        self.calls = [Calls(self._session, node.gateway.facts) for node in self.nodes]

    def owner_url(self, database):
        return f"{self.journal.server_url}/{database}"

    def gateway_url(self, database):
        return self._settings["clickhouse_url"].removesuffix("pehra") + database

    async def _start_postgres(self):
        await self._server(stores.postgres(self._programs, self._folder)).start()
        address = self.postgres_as("pehra", "postgres").replace("+psycopg", "")
        command = [self._programs / "psql", "-X", address, "-f", self.copy / "deploy/postgres/roles.sql"]
        environment = self.services["postgres"]["environment"]
        await asyncio.to_thread(subprocess.run, command, env=environment, check=True, capture_output=True)
        self._settings["postgres_url"] = self.postgres_as(urlsplit(self._settings["postgres_url"]).username)

    async def _start_clickhouse(self):
        (keeper := self._root / "keeper.xml").write_text(_KEEPER)
        server, url = self._clickhouse_front(self._root / f"journal?config-file={keeper}")
        await server.start()
        self.journal = JournalDatabase(self._session, url, "pehra")
        await self.journal.create()
        self.doorkeeper = Doorkeeper(self._session, urlsplit(url).port, urlsplit(url).password)
        app = web.Application(client_max_size=1 << 26)
        app.router.add_route("*", "/", self.doorkeeper.handle)
        runner = web.AppRunner(app, shutdown_timeout=0.1, max_line_size=1 << 20)
        await runner.setup()
        self._held.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, "127.0.0.1", port := free_port()).start()
        self._point("clickhouse_url", "clickhouse:8123", port)

    async def _start_redis(self):
        port, service = free_port(), self.services["redis"]
        changes = {"port 6379": f"port {port}\nbind 127.0.0.1"}
        await self._run(service["command"], changes, service["environment"], port)
        self._point("redis_url", "redis:6379", port)

    async def _start_opa(self):
        self.opa_port, service = free_port(), self.services["opa"]
        changes = {"0.0.0.0:8181": f"127.0.0.1:{self.opa_port}", "/etc/": f"{self.copy}/deploy/"}
        await self._run(["opa", *service["command"]], changes, service["environment"], self.opa_port)
        self._point("opa_url", "opa:8181", self.opa_port)

    def _point(self, setting, host, port):
        assert host in self._settings[setting]
        self._settings[setting] = self._settings[setting].replace(host, f"127.0.0.1:{port}")

    async def _run(self, command, changes, environment, port):
        for old, new in changes.items():
            command = [word.replace(old, new) for word in command]
        environment = environment | {"PATH": f"{self._programs}:{os.defpath}", "LC_ALL": "C"}
        process = await asyncio.create_subprocess_exec(*command, env=environment, cwd=self._root)
        self._held.push_async_callback(process.wait)
        self._held.callback(process.kill)
        await eventually(accepts_connections(port), 60)
