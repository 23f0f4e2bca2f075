"""What authentication adds to an order, how soon a revoked key stops, and what a morning's logins cost."""

import asyncio
import secrets
import time
from collections import Counter
from collections.abc import Awaitable
from contextlib import closing

import msgspec
import psutil
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from sqlalchemy import Connection, select, text

from benchmarks.bench import Bench, Figures, run
from benchmarks.load import Load, agents_of, percentile_ms
from gateway.clock import Clock
from gateway.directory import tables
from gateway.directory.database import Database
from gateway.directory.directory import Directory
from gateway.directory.vault import Vault
from gateway.drill.calls import Calls, place
from gateway.drill.rig.cluster import Cluster
from gateway.journal.records import Origin
from gateway.keys.keyring import Keyring
from gateway.pipeline.proposal import Proposal
from gateway.settings import Settings
from gateway.sir.parse import parse_sir
from killswitch.board import Board

CLIENTS = 10_000
TRADING = 100
# The pace of 10,000 in three minutes.
LOGINS_PER_SECOND = 56
LOGIN_SECONDS = 45
LOGINS_AT_ONCE = 64

# Every client starts with a login, so that each table is as large as it gets. The day's token is the key's ID.
_FILL = """
INSERT INTO key_logins SELECT id, encode(sha256(id::bytea), 'hex'), token_sha256, :now, :now + 3600000
FROM api_keys WHERE role = 'agent'
"""
_REGISTER = """
INSERT INTO static_ips SELECT id, ARRAY['127.0.0.1'], 'benchmark', 0 FROM clients
"""


async def measure(bench: Bench, quick: bool) -> Figures:
    seconds = 4 if quick else LOGIN_SECONDS
    async with Cluster(bench.clients, {"broker_timeout_seconds": 5}) as cluster:
        settings = cluster.nodes[0].gateway.settings
        with closing(Database(str(settings["postgres_url"]))) as database:
            install_id = await database.run(_fill, 60)
            authentication = await _authentication(database, install_id, Vault(str(settings["secret_key"])))
        load = Load(
            bench.session, cluster.calls[1].facts["url"], agents_of(dict(cluster.calls[1].facts))[:TRADING]
        )
        await load.warm_up()
        quiet = await _orders_during(asyncio.sleep(min(seconds, 15)), load, cluster)
        logins: Counter[str] = Counter()
        busy = await _orders_during(
            _log_in(cluster.calls[0], seconds * LOGINS_PER_SECOND, logins), load, cluster
        )
        stops = [await _time_to_stop(cluster, number) for number in range(3, 13 if quick else 103)]
    return {
        "clients": bench.clients,
        "authentication": authentication,
        "revocation": {f"p{percent}_ms": percentile_ms(stops, percent) for percent in (50, 100)},
        "orders_alone": quiet,
        "orders_beside_logins": busy,
        "logins": dict(logins),
    }


def _fill(connection: Connection) -> str:
    connection.execute(text(_FILL), {"now": Clock().now_ms()})
    connection.execute(text(_REGISTER))
    return str(connection.execute(select(tables.install.c.id)).scalar_one())


async def _authentication(database: Database, install_id: str, vault: Vault) -> Figures:
    """All that the front and the path do for an order, under a real install's rules, with each key in turn."""
    settings, clock = Settings.model_construct(), Clock()
    directory = Directory(database, install_id, vault, Board(), clock, settings, demo=False)
    keyring = Keyring(directory, settings, clock, demo=False)
    await directory.refresh()
    sir, took = parse_sir(msgspec.json.encode(place())), []
    for token in [key.id.encode() for key in keyring.keys.values() if key.role == "agent"]:
        if (caller := keyring.caller_for(token)) is None:
            raise RuntimeError("A login was not accepted.")
        proposal = Proposal.of(Origin(caller, "127.0.0.1", ""), caller.client_id or "", sir)
        started = time.perf_counter()
        keyring.caller_for(token)
        keyring.caller_for(token)
        keyring.admit(proposal)
        took.append((time.perf_counter() - started) * 1000)
    return {f"p{percent}_us": percentile_ms(took, percent) for percent in (50, 99)}


async def _orders_during(work: Awaitable[None], load: Load, cluster: Cluster) -> Figures:
    """The orders go to the second process, which must learn of every login made through the first."""
    processes = [psutil.Process(node.pid) for node in cluster.nodes]
    before, working = [sum(each.cpu_times()[:2]) for each in processes], asyncio.ensure_future(work)
    tally = await load.run_until(lambda _: working.done(), concurrency=2, pause=0.05)
    await working
    used = [sum(each.cpu_times()[:2]) - earlier for each, earlier in zip(processes, before, strict=True)]
    return {
        "seconds": round(tally.seconds),
        **{f"p{percent}_ms": percentile_ms(tally.latencies, percent) for percent in (50, 99)},
        "refused": tally.refusals.total(),
        "first_cpu_percent": round(100 * used[0] / tally.seconds),
        "second_cpu_percent": round(100 * used[1] / tally.seconds),
    }


async def _log_in(calls: Calls, count: int, outcomes: Counter[str]) -> None:
    async def log_in(name: str) -> None:
        key_id, verifier = f"demo-{name}", secrets.token_urlsafe(48)
        asked = {"code_challenge": create_s256_code_challenge(verifier)}
        consent = await calls.call("admin", "POST", f"/v1/keys/{key_id}/authorisation", asked)
        if consent.http != 200:
            outcomes[consent.body["reasons"][0]["message"]] += 1
            return
        claim = {"grant_type": "authorization_code", "code": consent.body["code"], "code_verifier": verifier}
        claim |= {"client_id": key_id, "client_secret": calls.facts["tokens"][name]}
        async with calls.session.post(f"{calls.facts['url']}/oauth/token", data=claim) as reply:
            outcomes["done" if reply.ok else (await reply.text())[:200]] += 1

    started, room = time.perf_counter(), asyncio.Semaphore(LOGINS_AT_ONCE)
    async with asyncio.TaskGroup() as logins:
        for number, name in enumerate(list(calls.facts["clients"])[:count]):
            await asyncio.sleep(started + number / LOGINS_PER_SECOND - time.perf_counter())
            await room.acquire()
            logins.create_task(log_in(name)).add_done_callback(lambda _: room.release())


async def _time_to_stop(cluster: Cluster, number: int) -> float:
    """From the request's start, until both processes refuse the key."""
    await asyncio.sleep(secrets.randbelow(250) / 1000)
    started, name = time.perf_counter(), f"agent{number}"
    revoked = await cluster.calls[0].call("risk", "DELETE", f"/v1/keys/demo-{name}?reason=Benchmark")
    if revoked.http != 200:
        raise RuntimeError(f"A revocation failed: {revoked.body}")
    for calls in cluster.calls:
        while (await calls.call(name, "GET", f"/v1/keys/demo-{name}")).http != 401:
            await asyncio.sleep(0.005)
    return time.perf_counter() - started


if __name__ == "__main__":
    run(__doc__, measure, CLIENTS)
