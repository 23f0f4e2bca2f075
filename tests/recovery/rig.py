"""A scratch gateway as its operator sees it: its stores, its processes and the risk desk's routes."""

import asyncio
import json
import signal
import sys
from urllib.parse import urlsplit

import psutil
import psycopg
import redis

from gateway.drill.scratch import scratch_environment
from gateway.services.cluster import PORT, ROLE
from gateway.services.folder import SOCKETS_RECORD_NAME
from gateway.services.probes import accepts_connections
from tests.account import eventually
from tests.freezing import frozen

_PRINT_RECORDS = """
import asyncio, sys
from audit.query import Filter, JournalReader
from audit.store import READER_SETTINGS, Connection
reader = JournalReader(Connection("chdb://" + sys.argv[1], READER_SETTINGS, 60))
bodies, _ = asyncio.run(reader.page(Filter(sys.argv[2:]), 1000, newest_first=False))
print("[" + b",".join(bodies).decode() + "]")
"""


class Rig:
    def __init__(self, gateway, calls):
        self.gateway = gateway
        self.calls = calls

    @property
    def is_running(self):
        return self.gateway.process.poll() is None

    async def start(self):
        await self.gateway.start()
        self.calls.facts.update(self.gateway.facts)

    async def crash_and_restart(self):
        await self.gateway.stop(signal.SIGKILL)
        await self.start()

    async def until_ready(self):
        async def is_ready():
            return (await self.calls.call(None, "GET", "/readyz")).http == 200

        await eventually(is_ready, 40)

    async def until_down(self, part):
        async def is_down():
            return (await self.calls.call(None, "GET", "/readyz")).body["parts"][part] != "ok"

        await eventually(is_down)

    def process(self, name):
        return psutil.Process(self.gateway.facts["pids"][name])

    async def crash_service(self, name):
        """Returns once its successor has been started."""
        victim = self.process(name)
        victim.kill()
        await eventually(lambda: self.gateway.facts["pids"][name] != victim.pid)
        if name == "broker":
            await eventually(accepts_connections(urlsplit(self.calls.facts["broker_url"]).port))

    def frozen(self, name):
        return frozen(self.process(name).pid)

    def redis(self):
        return redis.Redis(unix_socket_path=f"{self._sockets()}/redis.sock", decode_responses=True)

    def query(self, statement, *values):
        with psycopg.connect(host=self._sockets(), port=PORT, user=ROLE, dbname="postgres") as database:
            cursor = database.execute(statement, values)
            return cursor.fetchall() if cursor.description else None

    async def change(self, statement, *values):
        """Returns once the gateway has read the change, which it does before it looks for a kill to lift."""
        self.query(statement, *values)
        assert (await self.lift("none")).http == 404

    async def suspend(self, trader):
        await self.change("UPDATE clients SET status = 'suspended' WHERE id = %s", trader.id)

    async def final_records(self, *kinds):
        """Stops the gateway, since only one process can open its journal."""
        await self.gateway.stop()
        ended = await self.python("-c", _PRINT_RECORDS, str(self.gateway.data_dir / "journal"), *kinds)
        assert ended[0] == 0, ended[1]
        return json.loads(ended[1].splitlines()[-1])

    async def python(self, *words):
        """The exit code, and all that was printed."""
        pipes = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.STDOUT}
        child = await asyncio.create_subprocess_exec(
            sys.executable, "-P", *words, env=scratch_environment({}), **pipes
        )
        printed, _ = await child.communicate()
        return child.returncode, printed.decode()

    async def risk(self, method, path, body=None):
        reply = await self.calls.call("risk", method, path, body)
        assert reply.http in (200, 201), reply.body
        return reply.body

    async def attention(self, kind, trader):
        found = (await self.risk("GET", "/v1/attention"))[kind]
        return [each for each in found if trader.id == (each if isinstance(each, str) else each["client_id"])]

    async def kill(self, scope, target=None, **how):
        asked = {"scope": scope, "target": target, "reason": "A test.", **how}
        return await self.risk("POST", "/v1/kill-switches", asked)

    async def lift(self, kill_id, who="risk"):
        return await self.calls.call(who, "DELETE", f"/v1/kill-switches/{kill_id}?reason=Checked")

    async def kills(self):
        return (await self.risk("GET", "/v1/kill-switches"))["items"]

    async def progress(self, kill, when=lambda progress: progress["done"]):
        async def look():
            progress = (await self.risk("GET", f"/v1/kill-switches/{kill['id']}"))["progress"]
            return when(progress) and progress

        return await eventually(look, 30)

    def _sockets(self):
        return (self.gateway.data_dir / SOCKETS_RECORD_NAME).read_text()
