"""One fault on top of another."""

import signal

from gateway.drill.rig.base import BROKER_TIMEOUT_SECONDS, all_of
from gateway.drill.rig.proxy import http_reply
from gateway.drill.scenarios.scene import Scene
from gateway.drill.scenarios.stores import flush_redis
from gateway.drill.waiting import until

# Found in the query with which a rebuild reads the day's orders.
HISTORY_QUERY = b"verdict != 'deny'"


async def rebuild_with_writes_unanswered(scene: Scene) -> None:
    """The new state has to hold the keys, slots and exposure of requests whose outcome nobody knows yet."""
    sim = scene.rig.calls[0].sim
    await sim("faults", {"next_write": "hang", "count": 1_000, "seconds": BROKER_TIMEOUT_SECONDS * 0.6})
    await scene.traffic.pass_requests(100)
    await flush_redis(scene.cluster)
    await scene.traffic.pass_requests(100)
    await sim("faults", {"clear": True})


async def rebuild_from_blank_answers(scene: Scene) -> None:
    """An empty page with status 200 must not pass for a day without orders."""
    proxy = scene.cluster.proxies["journal"]
    earlier = proxy.nonsense_answers
    with proxy.answering([http_reply(b"")], HISTORY_QUERY):
        await flush_redis(scene.cluster)
        await until("a rebuild to read the journal", lambda: proxy.nonsense_answers > earlier)
        await scene.traffic.pass_requests(100)


async def gateway_killed_with_journal_down(scene: Scene) -> None:
    """Its spool holds the end of its chain, and is all that does."""
    journal, gateway = scene.cluster.servers["journal"], scene.rig.nodes[0].gateway
    await journal.kill()
    await scene.sit_out("journal")
    await gateway.stop(signal.SIGKILL)
    await journal.start()
    await gateway.start()


async def everything_killed(scene: Scene) -> None:
    """All but the broker, at one moment."""
    servers, gateways = scene.cluster.servers.values(), [node.gateway for node in scene.rig.nodes]
    await all_of(*(each.stop(signal.SIGKILL) for each in gateways), *(each.kill() for each in servers))
    await all_of(*(each.start() for each in servers))
    await all_of(*(each.start() for each in gateways))
