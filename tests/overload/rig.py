"""The real admission rules over real books, with a clock and decisions that move only when a test says."""

import asyncio
from types import SimpleNamespace

import msgspec

from brokers.model import Ticket
from brokers.money import RUPEE
from gateway.book.rows import Order
from gateway.directory.people import Caller
from gateway.drill.calls import place
from gateway.journal.records import Origin
from gateway.live.books import Books
from gateway.pipeline.crowd import Crowd
from gateway.pipeline.demand import Demand
from gateway.pipeline.proposal import Proposal
from gateway.pipeline.triage import Triage
from gateway.refusals import Refused
from gateway.sir.parse import parse_sir

BUY = place()
SELL = place(side="SELL")


def proposal(client, sir=BUY, **marks):
    origin = Origin(Caller(f"key-{client}", "agent", client), "", "")
    return msgspec.structs.replace(Proposal.of(origin, client, parse_sir(msgspec.json.encode(sir))), **marks)


def order(client, order_id, side="BUY", rupees=1495, *, filled=False):
    ticket = Ticket("NSE", "INFY", side, "MIS", "LIMIT", "DAY", 10, rupees * RUPEE)
    state = "filled" if filled else "working"
    return Order(order_id, client, "", ticket, ticket.price, state, 0, filled=10 * filled)


class SharedBooks(Books):
    """Rows in `elsewhere` are another process's, which this one learns of by reading."""

    def __init__(self):
        super().__init__(None, None)
        self.elsewhere, self.reads = [], 0

    async def read(self, book):
        self.reads += 1
        for row in self.elsewhere:
            self.of(row.client_id).put(row)


class Rig:
    def __init__(self):
        self.now = 0.0
        self.books, self.algos = SharedBooks(), {}
        quotes = SimpleNamespace(ticks={("NSE", "INFY"): SimpleNamespace(last=1500 * RUPEE)})
        self.triage = Triage(self.books, quotes, SimpleNamespace(watches={}))
        self.crowd = Crowd(self.triage, Demand(self, self.books), lambda: self.now)
        self.deciding, self.decided, self.refused, self.waits, self.tasks = [], [], [], [], []
        self.broker = asyncio.Event()
        self.broker.set()

    def hold(self, row):
        self.books.of(row.client_id).put(row)

    async def send(self, *proposals):
        self.tasks += [asyncio.create_task(self._submit(each)) for each in proposals]
        await asyncio.sleep(0)

    async def decide(self, count, seconds=0.0):
        """Ends the oldest decisions that are under way."""
        self.now += seconds
        ending, self.deciding = self.deciding[:count], self.deciding[count:]
        for each in ending:
            each.set_result(None)
        await asyncio.sleep(0)
        await asyncio.sleep(0)

    async def drain(self):
        while self.deciding:
            await self.decide(len(self.deciding))

    async def _submit(self, asked):
        came = self.now

        async def decide(_):
            self.decided.append(asked)
            self.waits.append(self.now - came)
            self.deciding.append(asyncio.get_running_loop().create_future())
            await self.deciding[-1]

        try:
            self.crowd.enter(asked)
            try:
                await self.crowd.in_turn(asked, decide)
                await self.broker.wait()
            finally:
                self.crowd.leave(asked)
        except Refused:
            self.refused.append(asked)
