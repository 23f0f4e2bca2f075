"""One demo client as a test sees it: through the gateway, and from the broker's side."""

import asyncio
import inspect
from contextlib import asynccontextmanager


async def eventually(look, seconds=20):
    """The first truthy result of `look`, which may be async."""
    async with asyncio.timeout(seconds):
        while True:
            found = look()
            if found := await found if inspect.isawaitable(found) else found:
                return found
            await asyncio.sleep(0.05)


@asynccontextmanager
async def market_at(calls, moment):
    """Holds the demo's market at another time, and then puts it back."""

    async def move(to):
        reply = await calls.call("risk", "PUT", "/v1/demo/clock", {"at": to})
        assert reply.http == 200, reply.body

    before = (await calls.call("risk", "GET", "/v1/calendar")).body["market_time"]
    await move(moment)
    try:
        yield
    finally:
        await move(before)


class Account:
    def __init__(self, calls, number):
        self.calls = calls
        self.id = f"DEMO{number}"
        self.agent = f"agent{number}" if number > 1 else "agent"

    async def send(self, sir, key=None):
        return await self.calls.order(sir, key, self.agent)

    async def submit(self, sir):
        """Sends an order that has to be taken, and returns the answer."""
        reply = await self.send(sir)
        assert reply.http == 201, reply.body
        return reply.body

    async def get(self, path):
        reply = await self.calls.call(self.agent, "GET", path)
        assert reply.http == 200, reply.body
        return reply.body

    async def reaches(self, order_id, seconds=20, **wanted):
        """Waits for the order to show these values, and returns it."""

        async def look():
            order = await self.get(f"/v1/orders/{order_id}")
            return wanted.items() <= order.items() and order

        return await eventually(look, seconds)

    async def ledger(self):
        return await self.calls.sim(f"ledger?client={self.id}")

    async def at_broker(self, route, **body):
        return await self.calls.sim(route, {"client": self.id, **body})

    async def set_limits(self, **limits):
        """Sums of money are rupees."""
        await self._as_risk("PATCH", f"/v1/limits/client/{self.id}", {"limits": limits})

    async def register_algo(self, algo_id):
        entry = {"owner": self.id, "box": "white", "clients": [self.id], "valid_from": "2026-04-01"}
        await self._as_risk("PUT", f"/v1/algos/NSE/{algo_id}", entry)

    async def _as_risk(self, method, path, body):
        reply = await self.calls.call("risk", method, path, body | {"reason": "A test."})
        assert reply.http == 200, reply.body
