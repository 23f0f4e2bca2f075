"""The risk desk of a scratch gateway: its shell, its files and the demo's clock."""

import asyncio
import json
import resource
import signal
from contextlib import asynccontextmanager

from typer.testing import CliRunner

from gateway.cli.main import app
from gateway.drill.calls import Calls, cancel, place
from tests.account import Account, eventually
from tests.gate.inside import journal_rows

# These pass by themselves, as a quote or a book is read or a second goes by.
_PASSING = {"PRICE_STALE", "BOOK_STALE", "RATE_EXCEEDED", "DEPENDENCY_UNAVAILABLE"}


def nifty_call(**args):
    usual = {"symbol": "NIFTY27JAN26000CE", "quantity": 65, "limit_price": "199.00", "product": "NRML"}
    return place(exchange="NFO", **usual | args)


def sail_future(**args):
    usual = {"symbol": "SAIL27JANFUT", "quantity": 4_700, "limit_price": "99.00", "product": "NRML"}
    return place(exchange="NFO", **usual | args)


async def settled(account, sir):
    """The reply, once it no longer turns on something that is about to pass."""
    async with asyncio.timeout(20):
        while _PASSING & set((reply := await account.send(sir)).codes):
            await asyncio.sleep(0.1)
    return reply


async def denials(account, sir):
    """Empty if the order reached the broker. One that rests is then cancelled, to leave room for the next."""
    before = len(await account.ledger())
    reply = await settled(account, sir)
    assert len(await account.ledger()) - before == (reply.http == 201), reply.body
    if reply.http == 201 and sir["op"] == "PLACE_ORDER":
        await settled(account, cancel(reply.body["order_id"]))
        path = f"/v1/orders/{reply.body['order_id']}"

        async def has_ended():
            return (await account.get(path))["state"] in ("cancelled", "filled")

        await eventually(has_ended)
    else:
        assert reply.http == 201 or reply.codes, reply.body
    return reply.codes


async def fill(account, sir):
    reply = await settled(account, sir)
    assert reply.http == 201, reply.body
    await account.reaches(reply.body["order_id"], state="filled")


class Desk:
    def __init__(self, gateway, http, folder):
        self.gateway = gateway
        self.folder = folder
        self._http = http

    @property
    def calls(self):
        return Calls(self._http, self.gateway.facts)

    def new_account(self):
        return Account(self.calls, next(self.gateway.unused_clients))

    def run(self, *words, who="risk", typed=None):
        facts = self.gateway.facts
        environment = {"PEHRA_URL": facts["url"], "PEHRA_TOKEN": facts["tokens"][who]}
        return CliRunner().invoke(app, list(map(str, words)), typed, environment, catch_exceptions=False)

    def pehra(self, *words, **how):
        result = self.run(*words, **how)
        assert result.exit_code == 0, result.output
        return result.stdout

    def change(self, *words, **how):
        return self.pehra(*words, "--reason", "A test", **how)

    def refusal(self, *words, **how):
        result = self.run(*words, "--reason", "A test", **how)
        assert result.exit_code != 0, result.output
        return " ".join(result.stderr.split())

    def file(self, content, name="file.csv"):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def load(self, content, *options):
        return self.pehra("load", self.file(content), *options)

    async def get(self, path):
        reply = await self.calls.call("risk", "GET", path)
        assert reply.http == 200, reply.body
        return reply.body

    async def instrument(self, exchange, symbol):
        return await self.get(f"/v1/instruments/{exchange}/{symbol}")

    async def loaded(self):
        return (await self.get("/v1/reference"))["items"]

    async def warnings(self):
        return " ".join((await self.calls.call(None, "GET", "/readyz")).body["warnings"])

    async def quote(self, exchange, symbol, price, tick="0.05", **more):
        listed = {"exchange": exchange, "symbol": symbol, "last_price": price, "tick": tick, "lot": 1}
        await self.calls.sim("instruments", listed | more)

    async def move_to(self, moment):
        """The broker has its night too, if the trade date changes."""
        before = (await self.get("/v1/reference"))["trade_date"]
        self.pehra("calendar", "clock", moment)
        if (await self.get("/v1/reference"))["trade_date"] != before:
            await self.calls.sim("next-day", {})

    async def restart(self, how=signal.SIGTERM):
        """Returns the journal's records, which can be read only while the gateway is stopped."""
        await self.gateway.stop(how)
        records = [json.loads(row["body"]) for row in journal_rows(self.gateway)]
        await self.gateway.start()
        return records

    @asynccontextmanager
    async def journal_down(self):
        """As on a full disk. An order finds that out, and the gateway then knows it."""
        pid, account = self.gateway.process.pid, self.new_account()
        assert await denials(account, place()) == []
        before = resource.prlimit(pid, resource.RLIMIT_FSIZE)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (2_000, before[1]))
        try:
            assert (await account.send(place())).http == 503
            yield
        finally:
            resource.prlimit(pid, resource.RLIMIT_FSIZE, before)

            async def is_ready():
                return (await self.calls.call(None, "GET", "/readyz")).http == 200

            await eventually(is_ready, 60)
