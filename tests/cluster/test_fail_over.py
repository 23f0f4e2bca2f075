"""One process reconciles each account, and another takes over when it dies."""

import signal
from contextlib import aclosing

import aiohttp
import msgspec
import pytest
from redis.asyncio import Redis

from gateway.drill.calls import place
from tests.account import eventually
from tests.cluster.steps import persist, places, submit

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def owners(cluster):
    async with aclosing(Redis.from_url(cluster.redis_url, decode_responses=True)) as redis:
        (key,) = await redis.keys("*:watched")
        return await redis.hgetall(key)


async def test_an_account_keeps_one_reconciler_and_each_fill_is_recorded_once(cluster, new_sides):
    mine, theirs = new_sides(), new_sides()
    order = await submit(mine[0], place())
    await submit(theirs[1], place())
    before = await owners(cluster)

    for turn in range(1, 4):
        await submit(mine[1], place(quantity=turn))
        await cluster.calls[0].sim("fills", {"order_id": order["broker_order_id"], "quantity": 1})
        for side in mine:
            await side.reaches(order["order_id"], filled_quantity=turn)

    async def fills_recorded():
        records = (msgspec.json.decode(row.body) for row in await cluster.journal.records())
        updates = (
            each
            for each in records
            if each["kind"] == "order_update" and each["order_id"] == order["order_id"]
        )
        fills = {(each["writer"], each["data"]["row"].get("filled", 0)) for each in updates}
        return any(filled == 3 for _, filled in fills) and fills

    assert len({writer for writer, _ in await eventually(fills_recorded)}) == 1
    assert before[mine[0].id] != before[theirs[0].id]
    assert await owners(cluster) == before


async def test_a_fill_is_booked_after_the_accounts_reconciler_is_killed(cluster, sides):
    order = await submit(sides[0], place())
    owner = (await owners(cluster))[sides[0].id]

    await cluster.nodes[0].gateway.stop(signal.SIGKILL)
    await cluster.calls[1].sim("fills", {"order_id": order["broker_order_id"], "quantity": 10})

    await sides[1].reaches(order["order_id"], state="filled", filled_quantity=10)
    assert (await owners(cluster))[sides[0].id] != owner


@pytest.mark.parametrize(
    ("step", "state", "status", "placed"),
    [
        pytest.param("journal", "not_sent", "submitted", 1, marks=pytest.mark.slow),
        ("gate", "unknown", "unknown", 0),
        ("send", "working", "submitted", 1),
    ],
)
async def test_the_survivor_settles_an_abandoned_order_and_a_retry_cannot_double_it(
    cluster, sides, step, state, status, placed
):
    node, sir = cluster.nodes[0], place() | {"intended_duplicate": True}
    if node.has_died:
        await node.gateway.start()
    node.switches.set(step)

    with pytest.raises(aiohttp.ClientError):
        await persist(sides[0], sir, "key")
    (order,) = (await sides[1].get("/v1/orders"))["items"]
    await sides[1].reaches(order["order_id"], 40, state=state)
    retry = await persist(sides[1], sir, "key")

    assert retry.body["status"] == status
    assert len(await places(sides[1])) == placed
