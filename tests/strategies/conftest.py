import pytest

from gateway.ids import new_id
from tests.account import eventually


@pytest.fixture(scope="package")
def served(serving):
    """One gateway for every file here."""
    yield from serving({"demo_clients": 60})


@pytest.fixture
async def desk(account):
    """A flat client, with INFY at 1500."""
    desk = Desk(account)
    await desk.move("1500.00")
    yield desk
    for each in (await account.get("/v1/strategies"))["items"]:
        await desk.call("DELETE", f"/{each['id']}?exits=cancel")


class Desk:
    def __init__(self, account):
        self.account, self.calls = account, account.calls

    async def call(self, method, path="", body=None, who=None, key=None):
        headers = {"Idempotency-Key": key or new_id()} if body else {}
        return await self.calls.call(
            who or self.account.agent, method, f"/v1/strategies{path}", body, headers
        )

    async def create(self, body):
        reply = await self.call("POST", body=body)
        assert reply.http == 201, reply.body
        return reply.body["strategy_id"]

    async def reaches(self, strategy_id, holds=lambda _: True, **wanted):
        """Waits for the strategy to show these values, and returns it."""
        seen = []

        async def look():
            seen[:] = [await self.account.get(f"/v1/strategies/{strategy_id}")]
            return wanted.items() <= seen[0].items() and holds(seen[0]) and seen[0]

        try:
            return await eventually(look)
        except TimeoutError:
            pytest.fail(f"It stayed at {seen}")

    async def move(self, price, symbol="INFY", exchange="NSE"):
        """Returns once the gateway has seen it."""
        await self.calls.sim("quotes", {"exchange": exchange, "symbol": symbol, "last_price": price})

        async def look():
            reply = await self.calls.call(
                self.account.agent, "GET", f"/v1/quotes?instruments={exchange}:{symbol}"
            )
            return reply.http == 200 and reply.body["items"][0]["last_price"] == price

        await eventually(look)

    async def writes(self):
        """What the broker was sent, as in `place SELL 10 1485.00`."""
        shown = ("transaction_type", "quantity", "price", "trigger_price")
        return [
            " ".join([each["op"], *filter(None, map(each["fields"].get, shown))])
            for each in await self.account.ledger()
        ]
