"""What is held, and how a hold binds its key."""

import asyncio
import json

import msgspec
import pytest
import redis

from gateway.approvals.queue import WAITING_PER_KEY_MAX
from gateway.drill.calls import modify, place
from gateway.ids import digest_of
from tests.account import eventually
from tests.approvals.rig import (
    LARGE,
    add_key,
    decide,
    hold,
    own,
    set_mandate,
    sql,
)
from tests.cluster.steps import persist, places, submit

pytestmark = pytest.mark.asyncio(loop_scope="package")


async def test_a_modify_that_raises_an_order_is_held_and_bound_to_the_terms_that_it_would_give(watched):
    one, _ = await watched()
    order_id = (await submit(one, place()))["order_id"]

    stale = await hold(one, modify(order_id, quantity=100))
    (change,) = (await one.get(f"/v1/orders/{order_id}"))["unconfirmed_changes"]
    await submit(one, modify(order_id, limit_price="1496.00"))
    await one.reaches(order_id, limit_price="1496.00")

    assert (stale["order_id"], change["stage"]) == (order_id, "awaiting_approval")
    assert (await decide(one, stale)).body["state"] == "denied"
    assert (await decide(one, await hold(one, modify(order_id, quantity=100)))).body["state"] == "sent"
    await one.reaches(order_id, quantity=100)
    await submit(one, modify(order_id, quantity=90))


async def test_an_exit_right_behind_its_entry_waits_for_no_one(watched):
    one, _ = await watched()
    for quantity in (60, 61):
        await submit(one, place(quantity=quantity, limit_price="1500.00"))

    # Above the entries' price, or the self-trade rule would have the fills read in any case.
    await submit(one, place(side="SELL", quantity=121, limit_price="1505.00"))


async def test_a_request_under_way_is_stopped_at_the_gate_once_its_key_is_revoked(cluster, sides):
    one, _ = sides
    await submit(one, place())
    revoking = f"/v1/keys/demo-{one.agent}?reason=Stolen"
    proxy = cluster.proxies["journal"]

    with proxy.delaying(b"on-its-way", 1.5):
        delayed = proxy.requests_delayed
        sending = asyncio.create_task(one.send(place(quantity=2), "on-its-way"))
        await eventually(lambda: proxy.requests_delayed > delayed)
    assert (await one.calls.call("risk", "DELETE", revoking)).http == 200

    # On a busy machine its allow can run out first.
    assert (await sending).http in (401, 503)
    assert len(await places(one)) == 1


async def test_a_key_whose_hold_never_reached_the_queue_comes_free(cluster, watched):
    one, two = await watched()
    held = await hold(one, LARGE, "key")
    # As if its process had died between binding the key and joining the queue.
    sql(cluster, "DELETE FROM approvals WHERE id = %s", held["approval_id"])

    assert (await two.send(LARGE, "key")).body["status"] == "in_progress"
    assert (await two.send(place(), "key")).http == 409
    with redis.Redis.from_url(cluster.redis_url) as store:
        (name,) = store.keys(f"*key:{one.id} {digest_of(b'key')}")
        store.hset(name, "hold", msgspec.json.encode([*json.loads(store.hget(name, "hold"))[:-1], 1]))
    assert (await hold(two, LARGE, "key"))["approval_id"] != held["approval_id"]
    assert await one.ledger() == []


async def test_events_tell_of_a_held_order_and_of_its_end(watched):
    one, two = await watched()
    headers = {"Authorization": f"Bearer {two.calls.facts['tokens'][two.agent]}"}

    async with two.calls.session.get(f"{two.calls.facts['url']}/v1/events", headers=headers) as stream:

        async def next_event():
            while not (line := await stream.content.readline()).startswith(b"data: "):
                assert line
            return json.loads(line.removeprefix(b"data: "))

        held = await hold(one, LARGE)
        waiting = await next_event()
        await decide(one, held, "refuse", reason="Too large.")
        ended = await next_event()

    assert (waiting["order_id"], waiting["state"]) == (held["order_id"], "awaiting_approval")
    assert (ended["state"], ended["error"]["code"]) == ("not_sent", "APPROVAL_REFUSED")


async def test_a_key_is_either_held_or_sent_when_two_requests_race_for_it(watched):
    one, two = await watched()

    for key in "abcd":
        replies = await asyncio.gather(
            persist(one, LARGE, key), persist(two, place(), key), persist(two, LARGE, key)
        )

        assert [reply.http for reply in replies] in ([202, 409, 202], [409, 201, 409])
        assert replies[0].body["order_id"] == replies[2].body["order_id"]


async def test_a_keys_queue_is_bounded_and_a_refusal_leaves_the_key_free(watched):
    sides = await watched()

    keys = [f"key{number}" for number in range(WAITING_PER_KEY_MAX + 4)]
    replies = await asyncio.gather(*(persist(sides[n % 2], LARGE, key) for n, key in enumerate(keys)))

    refused = [
        key for key, reply in zip(keys, replies, strict=True) if reply.codes == ["APPROVAL_QUEUE_FULL"]
    ]
    assert len(refused) == 4
    assert (await persist(sides[0], place(), refused[0])).http == 201


async def test_an_exit_is_no_duplicate_of_an_order_that_is_held(cluster, sides):
    one, _ = sides
    owner, sale = await add_key(cluster, one, "free"), place(side="SELL", limit_price="1505.00")
    await set_mandate(sides, refuse_duplicates=True, confirm=True)
    await hold(one, sale)
    await own(owner, limit_price="1500.00")

    await submit(one, sale)
