"""One client's flood against a real gateway, judged by the journal and the broker's ledger."""

import asyncio
import json

from benchmarks.callers import Callers, request
from gateway.drill.calls import cancel, place
from tests.account import eventually

SETTINGS = {"demo_clients": 5}
FLOOD = 800


async def test_a_flood_is_shed_and_journalled_while_exits_cancels_kills_and_others_pass(new_account, calls):
    noisy, quiet, killed = new_account(), new_account(), new_account()
    entry = await noisy.submit(place(limit_price="1500.00"))
    resting = await noisy.submit(place(symbol="SAIL", limit_price="99.00"))
    await noisy.reaches(entry["order_id"], state="filled")
    callers, token = Callers(calls.facts["url"]), f"Bearer {calls.facts['tokens'][noisy.agent]}"
    await asyncio.gather(*(callers.ask(request("", "GET", "/healthz")) for _ in range(FLOOD)))
    too_large = request(token, "POST", "/v1/orders", place(quantity=400))
    flood = [asyncio.create_task(callers.ask(too_large)) for _ in range(FLOOD)]
    kill = {"scope": "client", "target": killed.id, "reason": "A test."}

    passing = await asyncio.gather(
        noisy.send(place(side="SELL", limit_price="1500.00")),
        noisy.send(cancel(resting["order_id"])),
        quiet.send(place()),
        calls.call("risk", "POST", "/v1/kill-switches", kill),
    )
    shed = await eventually(
        lambda: [each.result() for each in flood if each.done() and each.result().status == 503]
    )
    record = await calls.call("risk", "GET", f"/v1/decisions/{json.loads(shed[-1].body)['decision_id']}")
    replies = await asyncio.gather(*flood)
    callers.close()

    assert [reply.http for reply in passing] == [201] * 4
    assert (record.body["verdict"], record.codes) == ("deny", ["OVERLOADED"])
    assert {reply.status for reply in replies} == {403, 503}
    assert sorted(each["op"] for each in await noisy.ledger()) == ["cancel", "place", "place", "place"]
