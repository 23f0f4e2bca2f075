"""Two gateway processes on shared stores, with a provider. The first believes 127.0.0.1 as a proxy."""

import asyncio
import itertools
import json
import os
import subprocess
from pathlib import Path
from types import SimpleNamespace

from brokers.http import open_session
from gateway.drill.calls import Calls
from gateway.drill.rig.clickhouse_front import USER, front_service
from gateway.services import stores
from gateway.services.supervisor import free_port
from tests.account import eventually
from tests.gate.inside import postgres_url
from tests.people.provider import Provider
from tests.staff.install import Install, new_factors

WHY = {"reason": "A test."}


class Firm:
    def __init__(self, folder):
        self.provider, port = Provider(), free_port()
        front = front_service(folder / "journal", port, "password")
        self.journal = subprocess.Popen(front.argv, env={**os.environ, **front.environment})
        self._journal_is_up = front.is_ready
        self._journal_url = f"http://{USER}:password@127.0.0.1:{port}"
        shared = {
            "clickhouse_url": f"{self._journal_url}/default",
            "secret_key": "k" * 32,
        } | self.provider.settings
        self.first = Install(
            folder / "first", shared | {"trusted_proxies": "127.0.0.1, 10.9.0.0/16"}, with_broker=False
        )
        self.second = Install(folder / "second", shared, with_broker=False)
        self.tokens = self.second.facts["tokens"] = self.first.facts["tokens"]
        self._numbers = itertools.count(1)

    async def open(self):
        await eventually(self._journal_is_up, 60)
        await self.first.start()
        sockets = SimpleNamespace(sockets=Path((self.first.data_dir / "sockets.path").read_text()))
        self.second.gateway.settings |= {
            "postgres_url": postgres_url(self.first.gateway),
            "redis_url": stores.redis_url(sockets),
        }
        await self.second.start()
        async with open_session(30) as self.http:
            await self._race_to_set_up()
        self.first.sql("INSERT INTO clients (id, status, segments) VALUES ('C1', 'active', '{equity}')")

    async def close(self):
        await self.second.stop()
        await self.first.stop()
        self.journal.kill()
        self.journal.wait()
        self.provider.shutdown()

    async def _race_to_set_up(self):
        """It can happen only once, so what was seen is kept for the tests."""
        self.secrets = [self.first.setup_secret, self.second.setup_secret]
        wrong = {"secret": self.secrets[0][:-1], "name": "intruder", **new_factors()}
        self.wrong_secret = await self.call(None, "POST", "/v1/setup", wrong)
        tries = [
            ({"secret": secret, "name": f"founder{next(self._numbers)}", **new_factors()}, on)
            for secret in self.secrets
            for on in (self.first, self.second)
        ]
        self.race = await asyncio.gather(
            *(self.call(None, "POST", "/v1/setup", asked, on=on) for asked, on in tries)
        )
        winner = next(reply.body for reply in self.race if reply.http == 201)
        self.admin, self.tokens["admin"] = winner["name"], winner["token"]

    async def call(self, who, method, path, body=None, *, on=None, address=None):
        calls = Calls(self.http, (on or self.first).facts)
        return await calls.call(who, method, path, body, {"X-Forwarded-For": address} if address else None)

    def new_name(self):
        return f"person{next(self._numbers)}"

    def new_address(self):
        """Only ever text in a header."""
        return f"198.51.100.{next(self._numbers)}"

    async def add(self, *roles, **more):
        return (await self.first.add(self.http, self.new_name(), *roles, **more))["name"]

    async def sign_in(self, name, *, on=None, address=None, **instead):
        claim = self.first.claim_of(name) | instead
        return await self.call(
            None, "POST", "/v1/sessions", claim, on=on, address=address or self.new_address()
        )

    async def change(self, name, who="admin", **asked):
        return await self.call(who, "PATCH", f"/v1/people/{name}", asked | WHY)

    async def is_signed_in(self, name, on=None):
        return (await self.call(name, "GET", "/v1/me", on=on)).http == 200

    async def until_signed_out(self, name):
        assert not await self.is_signed_in(name)

        async def is_out():
            return not await self.is_signed_in(name, self.second)

        await eventually(is_out)

    async def records(self, kind="%"):
        query = f"SELECT DISTINCT body FROM default.pehra_journal WHERE kind LIKE '{kind}' FORMAT TSVRaw"
        async with self.http.post(self._journal_url, data=query) as reply:
            return [json.loads(line) for line in (await reply.text()).splitlines()]

    async def record_of(self, reply):
        async def look():
            trace_id = reply.headers["X-Trace-Id"]
            return [each for each in await self.records() if trace_id in each.get("refs", ())]

        return (await eventually(look))[0]
