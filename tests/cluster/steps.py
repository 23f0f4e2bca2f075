"""Steps that the several-process tests share."""

import msgspec

from gateway.drill.oracle.evidence import Evidence, Kind, Write
from gateway.drill.oracle.judge import judge
from gateway.drill.runner import LIMITS
from gateway.ids import new_id
from tests.account import eventually

PATIENCE_SECONDS = 60


async def persist(account, sir, key=None):
    """Repeats a request under its key for as long as it gets 503, as the reply tells an agent to."""
    key = key or new_id()

    async def answered():
        reply = await account.send(sir, key)
        return reply.http != 503 and reply

    return await eventually(answered, PATIENCE_SECONDS)


async def submit(account, sir):
    reply = await persist(account, sir)
    assert reply.http == 201, reply.body
    return reply.body


async def until_parts(cluster, fit):
    async def all_fit():
        return all([fit((await calls.call(None, "GET", "/readyz")).body["parts"]) for calls in cluster.calls])

    await eventually(all_fit, PATIENCE_SECONDS)


async def until_ready(cluster):
    await until_parts(cluster, lambda parts: set(parts.values()) == {"ok"})


async def engage(account):
    asked = {"scope": "client", "target": account.id, "reason": "A test."}
    reply = await account.calls.call("risk", "POST", "/v1/kill-switches", asked)
    assert reply.http == 201, reply.body
    return reply.body


async def places(account):
    return [write for write in await account.ledger() if write["op"] == "place"]


async def unrecorded(cluster):
    ledger = msgspec.convert(await cluster.calls[0].sim("ledger"), list[Write])
    breaches = judge(Evidence(LIMITS, ledger, records=await cluster.journal.records()))
    return [breach for breach in breaches if breach.kind in (Kind.UNRECORDED, Kind.BROKEN_CHAIN)]
