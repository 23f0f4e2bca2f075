"""Requests that reach two processes at the same moment."""

import asyncio
import json

import pytest

from gateway.drill.calls import place
from tests.account import eventually
from tests.cluster.steps import engage, persist, places, submit, until_ready

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def test_nine_orders_of_three_lakh_against_ten_lakh_give_exactly_three(new_sides):
    for sides in (new_sides() for _ in range(4)):
        orders = [place(quantity=200, limit_price=f"1499.{turn}0") for turn in range(9)]

        replies = await asyncio.gather(*(persist(sides[turn % 2], sir) for turn, sir in enumerate(orders)))

        assert sorted(reply.codes for reply in replies) == [[]] * 3 + [["EXPOSURE_EXCEEDED"]] * 6
        assert len(await sides[0].ledger()) == 3


async def test_one_key_sent_to_both_gives_one_order(sides):
    for quantity in range(1, 6):
        sir = place(quantity=quantity) | {"intended_duplicate": True}

        replies = await asyncio.gather(*(persist(side, sir, f"key-{quantity}") for side in sides * 3))

        assert {reply.http for reply in replies} <= {201, 202}
        assert len(await sides[0].ledger()) == quantity
        assert (await sides[1].send(place(quantity=99), f"key-{quantity}")).http == 409


async def test_the_rate_holds_across_both(sides):
    replies, quantities = [], iter(range(1, 10_000))

    async def burst():
        orders = (
            place(quantity=1, limit_price=f"{1499 - next(quantities) % 600 / 10:.2f}") for _ in range(24)
        )
        replies.extend(await asyncio.gather(*(sides[turn % 2].send(sir) for turn, sir in enumerate(orders))))
        return sum(reply.http == 201 for reply in replies) >= 30

    await eventually(burst, 60)

    arrivals = sorted(write["at"] for write in await sides[0].ledger())
    assert min(end - start for start, end in zip(arrivals, arrivals[10:], strict=False)) >= 1
    assert any(reply.http == 429 for reply in replies)


@pytest.mark.parametrize("engaging", [0, 1])
async def test_a_kill_on_one_stops_the_other_at_once_and_cancels_what_rests(sides, engaging):
    other = sides[1 - engaging]
    resting = await submit(other, place())

    await engage(sides[engaging])
    reply = await other.send(place(quantity=11))

    assert reply.codes == ["KILL_SWITCH"]
    await other.reaches(resting["order_id"], state="cancelled")
    assert [write["op"] for write in await other.ledger()] == ["place", "cancel"]


async def test_a_kill_engaged_with_redis_down_holds_on_the_other_when_redis_is_back(cluster, sides):
    await submit(sides[1], place())
    await cluster.servers["redis"].kill()

    kill = await engage(sides[0])
    known = await cluster.calls[1].call("risk", "GET", "/v1/kill-switches")
    meanwhile = await sides[1].send(place(quantity=11))
    await cluster.servers["redis"].start()
    afterwards = await persist(sides[1], place(quantity=12))

    assert kill["id"] in [each["id"] for each in known.body["items"]]
    assert (meanwhile.http, afterwards.codes) == (503, ["KILL_SWITCH"])
    assert len(await places(sides[0])) == 1
    await until_ready(cluster)


async def test_an_event_stream_resumes_on_the_other_process(sides):
    first = await submit(sides[0], place(quantity=1))
    last_id, seen = await events_until(sides[0], first["order_id"], "")
    second = await submit(sides[0], place(quantity=2))

    _, resumed = await events_until(sides[1], second["order_id"], last_id)

    assert {order["order_id"] for order in seen} == {first["order_id"]}
    assert [order for order in resumed if order in seen] == []


async def events_until(account, order_id, last_id):
    """Reads up to the order's last change, which is the one that brings its number at the exchange."""
    facts, orders = account.calls.facts, []
    headers = {"Authorization": f"Bearer {facts['tokens'][account.agent]}", "Last-Event-ID": last_id}
    async with account.calls.session.get(f"{facts['url']}/v1/events", headers=headers) as stream:
        async for line in stream.content:
            name, _, value = line.decode().strip().partition(": ")
            if name == "id":
                last_id = value
            elif name == "data":
                orders.append(json.loads(value))
                if orders[-1]["order_id"] == order_id and orders[-1]["exchange_order_id"]:
                    return last_id, orders
    raise AssertionError("The stream ended.")
