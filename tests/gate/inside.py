"""What an operator can reach behind a scratch gateway: its database, its log and its journal."""

import json
import subprocess
import sys
from types import SimpleNamespace

import psycopg

from gateway.directory.people import token_hash
from gateway.ids import new_id
from gateway.services import stores
from tests.account import eventually

_DUMP_JOURNAL = """
import sys, chdb
query = "SELECT DISTINCT * FROM pehra_journal ORDER BY writer, seq"
sys.stdout.buffer.write(chdb.connect(sys.argv[1]).query(query, "JSONEachRow").bytes())
"""


def postgres_url(gateway):
    return stores.postgres_url(SimpleNamespace(sockets=(gateway.data_dir / "sockets.path").read_text()))


def journal_rows(gateway):
    """The gateway must have stopped, since one process owns an embedded ClickHouse."""
    command = [sys.executable, "-c", _DUMP_JOURNAL, gateway.data_dir / "journal"]
    return list(map(json.loads, subprocess.run(command, capture_output=True, check=True).stdout.splitlines()))


def log_lines(gateway):
    return [json.loads(line) for line in gateway.log_file.read_bytes().split(b"\n")[:-1]]


class Inside:
    def __init__(self, gateway, calls):
        self.gateway = gateway
        self.calls = calls

    def connect(self):
        return psycopg.connect(postgres_url(self.gateway).replace("+psycopg", ""))

    async def change(self, statement, *values):
        """Returns once the gateway has read it, which shows when a key added with it starts to work."""
        token = new_id()
        with self.connect() as database:
            database.execute(statement, values)
            database.execute(
                "INSERT INTO api_keys (id, token_sha256, role, revoked) VALUES (%s, %s, 'compliance', false)",
                (new_id(), token_hash(token.encode())),
            )

        async def is_read():
            headers = {"Authorization": f"Bearer {token}"}
            return (await self.calls.call(None, "GET", "/v1/kill-switches", None, headers)).http == 200

        await eventually(is_read)

    async def decision(self, decision_id):
        reply = await self.calls.call("compliance", "GET", f"/v1/decisions/{decision_id}")
        assert reply.http == 200, reply.body
        return reply.body

    async def search(self, query):
        reply = await self.calls.call("compliance", "GET", f"/v1/decisions?{query}")
        assert reply.http == 200, reply.body
        return reply.body

    async def readiness(self):
        return await self.calls.call(None, "GET", "/readyz")

    async def until_ready(self):
        async def is_ready():
            return (await self.readiness()).http == 200

        await eventually(is_ready, 60)
