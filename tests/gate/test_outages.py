"""G2: with a store stopped or frozen, an order gets 503 in time and is never sent."""

import asyncio
import signal
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from gateway.directory.directory import AGE_SECONDS_MAX
from gateway.drill.calls import place
from gateway.services.processes import send
from tests import freezing
from tests.account import eventually

SETTINGS = {"policy_engine": "server"}
PARTS = {"opa": "policy", "redis": "redis", "postgres": "postgres"}


def frozen(served, service):
    return freezing.frozen(served.facts["pids"][service])


@contextmanager
def stopped(served, service):
    """The supervisor would have it back within a second or two, so its program is kept from the socket."""
    leader = psutil.Process(served.facts["pids"][service])
    sockets = Path((served.data_dir / "sockets.path").read_text())
    aside = sockets.with_name(f"{sockets.name}-aside")
    sockets.rename(aside)
    send([leader, *leader.children(recursive=True)], signal.SIGKILL)
    try:
        yield
    finally:
        aside.rename(sockets)


async def timed(account, sir, key):
    started = time.monotonic()
    reply = await account.send(sir, key)
    return reply, time.monotonic() - started


@pytest.mark.parametrize("outage", [frozen, stopped])
@pytest.mark.parametrize("service", PARTS)
async def test_an_outage_denies_in_time_and_service_returns(served, new_account, inside, service, outage):
    await inside.until_ready()
    busy, idle = new_account(), new_account()
    await busy.submit(place(quantity=1))
    attempts = [(account, f"key {number}") for account in (busy, idle) for number in range(4)]

    with outage(served, service):
        if service == "postgres":
            # Until then its facts are good, so an order does not need it.
            await asyncio.sleep(AGE_SECONDS_MAX)
        for reply, seconds in await asyncio.gather(*(timed(each, place(), key) for each, key in attempts)):
            assert (reply.http, reply.body["status"]) == (503, "denied")
            assert reply.body["reasons"][0]["observed"] == PARTS[service]
            assert seconds < 3
        assert (await busy.send(place(quantity=400))).http == 503
        assert (await busy.send(place(quantity=-1))).http == 422
        readiness = await inside.readiness()
        assert (readiness.http, readiness.body["parts"][PARTS[service]] != "ok") == (503, True)
        assert (await inside.calls.call(None, "GET", "/healthz")).http == 200

    await inside.until_ready()
    for account, sent in ((busy, ["1", "2"]), (idle, ["2"])):

        async def is_taken(account=account):
            return (await account.send(place(quantity=2), "key 0")).http == 201

        await eventually(is_taken)
        assert [entry["fields"]["quantity"] for entry in await account.ledger()] == sent
    assert (await inside.decision(reply.body["decision_id"]))["codes"] == ["DEPENDENCY_UNAVAILABLE"]


async def test_nothing_that_was_denied_in_an_outage_was_sent_later(calls):
    assert {entry["fields"]["quantity"] for entry in await calls.sim("ledger")} <= {"1", "2"}
