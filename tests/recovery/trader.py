"""A demo client with the steps that tests of the book repeat."""

import asyncio

from gateway.drill.calls import place
from tests.account import Account, eventually

INFY = {"exchange": "NSE", "symbol": "INFY", "product": "MIS"}
# Denials that send nothing and pass by themselves, as on a busy machine.
PASSING = {"RATE_EXCEEDED", "DEPENDENCY_UNAVAILABLE", "BOOK_STALE", "PRICE_STALE"}


def buy(quantity, price="1500.00", **args):
    """By default it fills at once, as does `sell`."""
    return place(quantity=quantity, limit_price=price, **args)


def sell(quantity, price="1500.00", **args):
    return buy(quantity, price, side="SELL", **args)


def stop_loss(quantity):
    return sell(quantity, "1440.00", order_type="SL", trigger_price="1450.00")


def numbers(*orders):
    return {order["broker_order_id"] for order in orders}


def most_in_a_second(ledger):
    times = [entry["at"] for entry in ledger]
    return max(sum(start <= at < start + 1 for at in times) for start in times)


class Trader(Account):
    async def settled(self, sir, key=None):
        """The first answer that is more than a passing denial."""
        async with asyncio.timeout(30):
            while (reply := await self.send(sir, key)).body["status"] == "denied" and PASSING & {
                *reply.codes
            }:
                await asyncio.sleep(0.2)
        return reply

    async def submit(self, sir, key=None):
        reply = await self.settled(sir, key)
        assert reply.http == 201, reply.body
        return reply.body

    async def denial(self, sir):
        """The codes of a denial, after checking that the broker got no new order."""
        before = await self.sent("place")
        reply = await self.settled(sir)
        assert (reply.body["status"], await self.sent("place")) == ("denied", before), reply.body
        return reply.codes

    async def fill(self, sir):
        return await self.reaches((await self.submit(sir))["order_id"], state="filled")

    async def lose_reply(self, sir, fault, key=None, **how):
        await self.at_broker("faults", next_write=fault, **how)
        reply = await self.settled(sir, key)
        assert reply.body["status"] != "denied", reply.body
        return reply.body

    async def outside(self, side, quantity, price):
        placed = await self.at_broker("outside-orders", **INFY, side=side, quantity=quantity, price=price)
        return placed["order_id"]

    async def part_fill(self, order, quantity, **price):
        await self.calls.sim("fills", {"order_id": order["broker_order_id"], "quantity": quantity, **price})

    async def sent(self, op):
        return [entry for entry in await self.ledger() if entry["op"] == op]

    async def open_at_broker(self):
        orders = await self.calls.sim(f"orders?client={self.id}")
        return {order["order_id"] for order in orders if order["state"] == "open"}

    async def shows(self, **wanted):
        """Waits for the account's totals to have these values, and returns its positions."""

        async def look():
            view = (await self.calls.call(self.agent, "GET", "/v1/positions")).body
            return wanted.items() <= view.items() and view

        return await eventually(look)

    async def quantities(self):
        lines = (await self.shows(client_id=self.id))["items"]
        return {line["symbol"]: line["quantity"] for line in lines if line["quantity"]}
