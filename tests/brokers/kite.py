"""The Kite adaptor as the tests drive it."""

from msgspec.structs import replace

from brokers.kite.adaptor import ADAPTOR
from brokers.line import Line
from brokers.listings import FixedListings, Listing
from brokers.model import Instruction, Login, Ticket
from brokers.money import RUPEE
from brokers.roster import Broker
from brokers.sim.tokens import access_token
from brokers.writer import BrokerWriter
from tests.brokers.replying import Replying
from tests.sim.client import SECRET

LOGIN = Login("DEMO1", "DEMO1", access_token(SECRET, "DEMO1"))
RESTING_BUY = Ticket("NSE", "INFY", "BUY", "MIS", "LIMIT", "DAY", 10, 1495 * RUPEE)
CRUDE_OIL = Ticket("MCX", "CRUDEOILFUT", "BUY", "NRML", "LIMIT", "DAY", 300, 6000 * RUPEE)
BOOKS = ("orders", "trades", "positions", "holdings")


class Kite:
    def __init__(self, session, url):
        self.lots = {("MCX", "CRUDEOILFUT"): 100, ("NFO", "NIFTYFUT"): 65}
        self.tokens = {}
        line = Line(session, {"api": url, "stream": f"{url}/ws"}, self, ADAPTOR.abilities.quote_gap_seconds)
        broker = Broker.on(line, ADAPTOR, lambda: 0)
        self.reader, self.writer = broker.reader, BrokerWriter({"kite": broker})

    def of(self, key):
        return Listing(key, key[1], self.tokens.get(key, ""), self.lots.get(key))

    def by_symbol(self, *key):
        return self.of(key)

    async def send(self, op="PLACE_ORDER", order_id="", ticket=RESTING_BUY, login=LOGIN, **changes):
        instruction = Instruction(op, replace(ticket, **changes), "TAG1", "99999", order_id)
        return await self.writer.send(login, instruction)

    async def place(self, ticket=RESTING_BUY, **changes):
        outcome, _ = await self.send(ticket=ticket, **changes)
        assert outcome.result == "accepted", outcome
        return outcome.broker_order_id

    async def read(self, what, login=LOGIN):
        if what == "quotes":
            return await self.reader.quotes(login, [("NSE", "INFY")])
        if what == "trades":
            return await self.reader.trades(login, {})
        if what == "margin":
            return await self.reader.margin(login, RESTING_BUY)
        return await getattr(self.reader, what)(login)


def kite_success(data):
    return {"status": "success", "data": data}


def kite_saying(reply=None, status=200):
    crude_oil = Listing(("MCX", "CRUDEOILFUT"), "CRUDEOILFUT", "", 100)
    return Replying(ADAPTOR, FixedListings([crude_oil]), reply, status)


def summary(outcome):
    return outcome.result, outcome.error.code if outcome.error else None
