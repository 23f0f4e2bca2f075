"""One demo client as a test sees it: through the gateway, and from the broker's side."""

import asyncio
import inspect


async def eventually(look, seconds=20):
    """The first truthy result of `look`, which may be async."""
    async with asyncio.timeout(seconds):
        while True:
            found = look()
            if found := await found if inspect.isawaitable(found) else found:
                return found
            await asyncio.sleep(0.05)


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
