"""Two processes on a Redis that loses its state or its place."""

import asyncio
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

import pytest
from redis.asyncio import Redis

from gateway.drill.calls import place
from gateway.drill.rig.proxy import Proxy, http_reply
from gateway.drill.scenarios.combined import HISTORY_QUERY
from gateway.drill.scenarios.stores import flush_redis
from gateway.errors import Unavailable
from gateway.live.kill_log import KillEvent, KillLog
from gateway.live.link import Link
from gateway.live.store import Script, Store
from killswitch.board import Board
from killswitch.switch import Kill
from tests.account import eventually
from tests.cluster.steps import engage, persist, places, submit

pytestmark = pytest.mark.asyncio(loop_scope="module")


async def test_a_blank_answer_from_the_journal_does_not_rebuild_a_state_without_keys(cluster, sides):
    sir, proxy = place() | {"intended_duplicate": True}, cluster.proxies["journal"]
    first = await persist(sides[0], sir, "key")

    with proxy.answering([http_reply(b"")], HISTORY_QUERY):
        await flush_redis(cluster)
        await eventually(lambda: proxy.nonsense_answers)
    again = await persist(sides[1], sir, "key")

    assert again.body["order_id"] == first.body["order_id"]
    assert len(await places(sides[0])) == 1


async def test_a_blank_answer_from_the_journal_is_not_an_empty_search(cluster, sides):
    await submit(sides[0], place())

    with cluster.proxies["journal"].answering([http_reply(b"")], b"SELECT body"):
        reply = await sides[0].calls.call("compliance", "GET", "/v1/decisions")

    assert (reply.http, reply.codes) == (503, ["DEPENDENCY_UNAVAILABLE"])


async def test_a_kill_lists_a_request_that_passed_the_gate_before_a_rebuild(cluster, new_sides):
    sides, bystander = new_sides(), new_sides()[1]
    await submit(sides[0], place(quantity=1))
    await sides[0].at_broker("faults", next_write="hang")
    hanging = asyncio.create_task(persist(sides[0], place(quantity=2)))

    async def has_arrived():
        return len(await places(sides[0])) == 2

    await eventually(has_arrived)
    await flush_redis(cluster)
    await submit(bystander, place())
    kill = await engage(sides[1])
    if hanging.done():
        pytest.skip("The machine is so busy that the request timed out before the kill.")

    assert [each["decision_id"] for each in kill["in_flight"]] == [(await hanging).body["decision_id"]]


@asynccontextmanager
async def store_of_its_own(cluster, url):
    """A trusted generation under another install's name, which the gateways leave alone."""
    store = Store(Link(url), "other")
    carrying = asyncio.create_task(store.link.run())
    async with aclosing(Redis.from_url(cluster.redis_url)) as redis:
        await redis.hset(f"{store.root}generation", mapping={"number": 1, "run_id": "an earlier server's"})
        await redis.hset(f"{store.root}1:sending", "sent", "{}")
    store.trust(1)
    try:
        yield store
    finally:
        carrying.cancel()
        await asyncio.wait([carrying])


async def test_a_stray_reply_never_gives_one_caller_the_answer_meant_for_another(cluster):
    passed_gate, proxy = Script("passed_gate", bool), Proxy(Path(cluster.redis_url.removeprefix("unix://")))
    await proxy.listen_at(socket := Path(cluster.redis_url.removeprefix("unix://")).with_name("stray"))
    async with store_of_its_own(cluster, f"unix://{socket}") as store:

        def ask():
            calls = (store.run(passed_gate, name, untrusted=1) for name in ("absent", "sent", "absent"))
            return asyncio.gather(*calls, return_exceptions=True)

        assert await ask() == [False, True, False]
        proxy.add_stray_reply(b"$4\r\ntrue\r\n")

        assert [type(answer) for answer in await ask()] == [Unavailable] * 3
        assert await ask() == [False, True, False]
    await proxy.close()


async def test_a_kill_is_not_confirmed_by_a_state_that_came_back_from_a_snapshot(cluster):
    kill = Kill("id", "global", "", "freeze", "A test.", "risk", 0)
    async with store_of_its_own(cluster, cluster.redis_url) as store:
        await store.link.call(("DEL", f"{store.root}1:sending"))

        with pytest.raises(Unavailable, match="being rebuilt"):
            await KillLog(store, Board()).add(KillEvent(engaged=kill))
