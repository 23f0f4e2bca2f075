"""An install that is no demo: `pehra up` on an empty folder, with the simulated broker in a real one's place.

async with Install(tmp_path) as install:
    await install.set_up(http)                            # makes `admin`
    await install.add(http, "risk1", "risk")
    await install.add(http, "owner1", "trader", client_id="C1")
    await install.calls(http).call("risk1", "GET", "/v1/limits")
"""

import asyncio
import json
import subprocess
import sys

import psycopg
import pyotp

from gateway.demo.stage import broker_config
from gateway.directory.vault import Vault
from gateway.drill.calls import Calls
from gateway.drill.scratch import ScratchGateway, scratch_environment
from gateway.services.supervisor import free_port
from gateway.staff.files import GATEWAY_FILE, SETUP_FILE
from tests.account import eventually
from tests.gate.inside import postgres_url

PASSWORD = "correct horse battery"
_BROKERS_VAULT = Vault("the simulated broker's own")


def new_factors(password=PASSWORD):
    seed = pyotp.random_base32()
    return {"password": password, "totp_secret": seed, "code": pyotp.TOTP(seed).now()}


class People:
    """Makes and signs in people on any scratch gateway. Each one's token is kept under their name."""

    def __init__(self, gateway, facts):
        self.gateway = gateway
        self.facts = facts
        self.seeds = {}

    def calls(self, http):
        return Calls(http, self.facts)

    async def invite(self, http, name, *roles, **more):
        asked = {"name": name, "roles": roles, "reason": "A test.", **more}
        reply = await self.calls(http).call("admin", "POST", "/v1/people", asked)
        assert reply.http == 201, reply.body
        return reply.body["invitation"]

    async def add(self, http, name, *roles, **more):
        invitation = await self.invite(http, name, *roles, **more)
        return await self.enrol(http, "/v1/enrolments", invitation=invitation)

    async def enrol(self, http, path, **asked):
        factors = new_factors()
        reply = await self.calls(http).call(None, "POST", path, asked | factors)
        assert reply.http == 201, reply.body
        self.seeds[reply.body["name"]] = factors["totp_secret"]
        self.facts["tokens"][reply.body["name"]] = reply.body["token"]
        return reply.body

    def code_for(self, name):
        """A code that works now. Without waiting 30 seconds, that takes forgetting the last one's use."""
        self.sql("UPDATE people SET totp_step = 0 WHERE name = %s", name)
        return pyotp.TOTP(self.seeds[name]).now()

    def claim_of(self, name):
        return {"name": name, "password": PASSWORD, "code": self.code_for(name)}

    async def sign_in(self, http, name):
        reply = await self.calls(http).call(None, "POST", "/v1/sessions", self.claim_of(name))
        assert reply.http == 201, reply.body
        self.facts["tokens"][name] = reply.body["token"]
        return reply.body

    def sql(self, statement, *values):
        url = self.gateway.settings.get("postgres_url") or postgres_url(self.gateway)
        with psycopg.connect(url.replace("+psycopg", "")) as database:
            cursor = database.execute(statement, values or None)
            return cursor.fetchall() if cursor.description else None


class Install(People):
    """The broker quotes the demo's instruments."""

    def __init__(self, folder, settings=None, *, with_broker=True):
        self.broker_port, self.broker, self.with_broker = free_port(), None, with_broker
        broker_url = f"http://127.0.0.1:{self.broker_port}"
        pointed = {"kite_url": broker_url, "kite_stream_url": f"{broker_url}/ws"}
        super().__init__(
            ScratchGateway(folder, pointed | (settings or {})), {"broker_url": broker_url, "tokens": {}}
        )
        self.data_dir = self.gateway.data_dir

    async def __aenter__(self):
        await self.start()
        return self

    async def __aexit__(self, *_):
        await self.stop()

    async def start(self, *words):
        if self.with_broker:
            self._start_broker()
        gateway, file = self.gateway, self.data_dir / GATEWAY_FILE
        file.unlink(missing_ok=True)
        command = [
            sys.executable,
            "-P",
            "-m",
            "gateway.cli",
            "up",
            f"--data-dir={self.data_dir}",
            "--port=0",
            *words,
        ]
        with gateway.log_file.open("ab") as log:
            environment = scratch_environment(gateway.settings)
            gateway.process = gateway.spawn(command, env=environment, stdout=log, stderr=log)
        try:
            await eventually(lambda: file.exists() or gateway.process.poll() is not None, 120)
            assert file.exists(), gateway.log_file.read_text()
        except BaseException:
            await self.stop()
            raise
        self.facts["url"] = json.loads(file.read_text())["url"]

    async def stop(self):
        await self.gateway.stop()
        if self.broker:
            self.broker.terminate()
            await asyncio.to_thread(self.broker.wait)

    @property
    def setup_secret(self):
        return (self.data_dir / SETUP_FILE).read_text().strip()

    async def set_up(self, http, *, single_user=False):
        return await self.enrol(
            http, "/v1/setup", secret=self.setup_secret, name="admin", single_user=single_user
        )

    def _start_broker(self):
        folder = self.data_dir.with_name("broker")
        folder.mkdir(exist_ok=True)
        (folder / "config.json").write_text(broker_config(_BROKERS_VAULT))
        command = [
            sys.executable,
            "-P",
            "-m",
            "brokers.sim",
            "--dir",
            folder,
            "--port",
            str(self.broker_port),
        ]
        self.broker = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
