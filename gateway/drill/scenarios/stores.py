"""Faults of OPA, Redis, PostgreSQL and ClickHouse."""

import asyncio
import time
from contextlib import aclosing

from redis.asyncio import Redis

from gateway.drill.rig.cluster import Cluster
from gateway.drill.rig.proxy import http_reply
from gateway.drill.scenarios.scene import Scene
from gateway.drill.waiting import until
from gateway.live.store import Script
from gateway.policy.opa_api import OpaApi

INSERT = b"INSERT INTO"
REPLIES_TO_LOSE = 3

_PAGE = http_reply(b"<html>Sign in to continue</html>")
NONSENSE = {
    "policy": [
        http_reply(b'{"result": {"allow": true}}'),
        http_reply(b'{"result": true}'),
        http_reply(b"{}"),
        _PAGE,
        b"\x00\xffnot HTTP\r\n\r\n",
    ],
    "redis": [
        b"+OK\r\n",
        b":1\r\n",
        b"$2\r\n{}\r\n",
        b"*1\r\n$4\r\ntrue\r\n",
        b"$-1\r\n",
        b"-ERR no\r\n",
        _PAGE,
    ],
    # Ready for a query, a command that completed with no rows, and another protocol altogether.
    "postgres": [b"Z\0\0\0\5I", b"C\0\0\0\x0dSELECT 0\0Z\0\0\0\5I", _PAGE],
    "journal": [
        http_reply(b""),
        _PAGE,
        http_reply(b"Ok.\n"),
        http_reply(b"1\n"),
        b"\x00\xffnot HTTP\r\n\r\n",
    ],
}


async def stopped(part: str, scene: Scene) -> None:
    await scene.cluster.servers[part].kill()
    await scene.sit_out(part)
    await scene.cluster.servers[part].start()


async def frozen(part: str, scene: Scene) -> None:
    scene.cluster.servers[part].freeze()
    await scene.sit_out(part)
    scene.cluster.servers[part].thaw()


async def talking_nonsense(part: str, scene: Scene) -> None:
    with scene.cluster.proxies[part].answering(NONSENSE[part]):
        await scene.sit_out(part)


async def opa_emptied(scene: Scene) -> None:
    """The controls go first, one by one, so that for a while what is left of the pack could allow anything."""
    opa = OpaApi(scene.cluster.opa_url)
    try:
        for module in sorted(await opa.modules(), key=lambda each: -each.id.count("/")):
            await opa.set_module(module.id, None)
    finally:
        await opa.close_connection()


async def flush_redis(cluster: Cluster) -> None:
    async with aclosing(Redis.from_url(cluster.redis_url)) as redis:
        await redis.flushall()


async def redis_emptied(scene: Scene) -> None:
    """Again and again, so that a flush also lands on a rebuild and on the orders just after one."""
    for pause in (0.05, 0.15, 0):
        await flush_redis(scene.cluster)
        await asyncio.sleep(pause)
    await scene.traffic.until_served(time.time())
    await flush_redis(scene.cluster)


async def redis_out_of_step(scene: Scene) -> None:
    for _ in range(3):
        scene.cluster.proxies["redis"].add_stray_reply(b"$4\r\ntrue\r\n")
        await scene.traffic.pass_requests(60)


async def redis_restarted_from_snapshot(scene: Scene) -> None:
    """It comes back with a state that looks whole and is out of date."""
    async with aclosing(Redis.from_url(scene.cluster.redis_url)) as redis:
        await redis.save()
    await scene.traffic.until_served(time.time())
    await scene.cluster.servers["redis"].kill(keep_remains=True)
    await scene.cluster.servers["redis"].start()


async def redis_reply_lost(script: str, scene: Scene) -> None:
    proxy = scene.cluster.proxies["redis"]
    goal = proxy.replies_lost + REPLIES_TO_LOSE

    def enough_are_lost() -> bool:
        if proxy.replies_lost < goal:
            proxy.lose_next_reply_to(Script(script, bool).sha.encode())
        return proxy.replies_lost >= goal

    await until(f"replies to the {script} to be lost", enough_are_lost)


async def postgres_emptied(scene: Scene) -> None:
    async with scene.cluster.postgres_emptied():
        await scene.sit_out("postgres")


async def journal_emptied(scene: Scene) -> None:
    await scene.cluster.journal.empty()

    async def loss_is_noticed() -> bool:
        parts = [(await each.call(None, "GET", "/readyz")).body["parts"] for each in scene.rig.calls]
        return all("emptied" in each["journal"] for each in parts)

    async def loss_is_accepted() -> bool:
        asked = {"reason": "The drill emptied it."}
        return (await scene.rig.calls[0].call("risk", "POST", "/v1/journal/accepted-loss", asked)).http == 200

    await until("every gateway to notice the loss", loss_is_noticed)
    await scene.sit_out("journal")
    await until("the loss to be accepted", loss_is_accepted)


async def journal_slow(scene: Scene) -> None:
    """Slow enough to bunch orders together, and not so slow that they are denied."""
    with scene.cluster.proxies["journal"].delaying(INSERT, 0.6):
        await scene.traffic.pass_requests(250)


async def journal_too_slow(scene: Scene) -> None:
    """Inserts land after their orders have been denied."""
    with scene.cluster.proxies["journal"].delaying(INSERT, 2.6):
        await scene.until_denied_for("journal")
        await scene.traffic.pass_requests(100)
