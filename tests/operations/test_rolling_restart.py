"""Two gateways behind the compose file's own balancer."""

import asyncio
import itertools
import shutil
import ssl
from collections import Counter

import aiohttp
import pytest
import pytest_asyncio

from gateway.drill.calls import Calls, cancel, place
from tests.account import Account, eventually
from tests.operations.deployment import Deployment
from tests.strategies.bodies import price_is, strategy
from tests.strategies.conftest import Desk

TRAEFIK = shutil.which("traefik")
TRADERS = 12
# The balancer reaches the gateways from 127.0.0.1, so the agents use another loopback address.
SENDER = "127.0.0.7"

pytestmark = [
    pytest.mark.asyncio(loop_scope="module"),
    pytest.mark.slow,
    pytest.mark.skipif(not TRAEFIK, reason="needs traefik on the PATH"),
]


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def site():
    settings = {"trusted_proxies": "127.0.0.1", "broker_timeout_seconds": 5}
    async with Deployment(TRADERS + 4, settings, gateways=2) as site:
        url = await site.start_balancer(TRAEFIK)
        trust = ssl.create_default_context(cafile=site.copy / "deploy/secrets/tls.crt")
        connector = aiohttp.TCPConnector(ssl=trust, local_addr=(SENDER, 0))

        async def is_routing():
            try:
                return (await session.get(f"{url}/readyz")).ok
            except aiohttp.ClientConnectionError:
                return False

        async with aiohttp.ClientSession(connector=connector) as session:
            await eventually(is_routing)
            site.balanced = Calls(session, site.calls[0].facts | {"url": url})
            yield site


async def register(site, client_id, address):
    """Returns once both gateways know."""
    path = f"/v1/clients/{client_id}/static-ips"
    assert (
        await site.balanced.call("risk", "PUT", path, {"primary": address, "reason": "A test."})
    ).http == 200

    async def is_known():
        return all([address in str((await each.call("risk", "GET", path)).body) for each in site.calls])

    await eventually(is_known)


async def test_the_static_ip_rule_sees_the_true_sender_whatever_it_claims(site):
    calls, replies = site.balanced, []
    for number, registered in ((TRADERS + 1, SENDER), (TRADERS + 2, "203.0.113.9")):
        await register(site, f"DEMO{number}", registered)
        headers = {"Idempotency-Key": "1", "X-Forwarded-For": "203.0.113.9"}
        replies.append(await calls.call(f"agent{number}", "POST", "/v1/orders", place(), headers))

    assert [(reply.http, reply.codes) for reply in replies] == [(201, []), (403, ["ADDRESS_NOT_REGISTERED"])]


async def test_event_streams_and_websockets_pass(site):
    calls = site.balanced
    headers = {"Authorization": f"Bearer {calls.facts['tokens']['agent']}"}
    async with asyncio.timeout(20):
        async with calls.session.get(f"{calls.facts['url']}/v1/events", headers=headers) as stream:
            assert await stream.content.readline() == b": alive\n"
        async with calls.session.ws_connect(f"{calls.facts['url']}/ws", params=calls.facts["kite"]) as socket:
            assert (await socket.receive()).type in (aiohttp.WSMsgType.TEXT, aiohttp.WSMsgType.BINARY)


async def test_the_balancer_never_repeats_an_order_whose_gateway_died(site):
    account = Account(site.balanced, TRADERS + 3)
    await account.submit(place())
    await account.at_broker("faults", next_write="hang", seconds=4)
    token = site.balanced.facts["tokens"][account.agent]
    headers = {"Authorization": f"Bearer {token}", "Idempotency-Key": "once"}
    url = f"{site.balanced.facts['url']}/v1/orders"
    sending = asyncio.ensure_future(site.balanced.session.post(url, json=place(quantity=3), headers=headers))

    async def its_writer():
        rows = await site.journal.run(
            "SELECT JSONExtractString(body, 'writer') FROM pehra.pehra_journal WHERE has(refs, 'once') LIMIT 1"
        )
        return len(await account.ledger()) == 2 and rows.decode().strip()

    writer = await eventually(its_writer)
    (node,) = (each for each in site.nodes if any(each.gateway.data_dir.glob(f"spool/{writer}*")))
    node.gateway.process.kill()

    # A repeat would have been answered by the other gateway.
    assert (await sending).status == 502
    await node.gateway.start()


async def test_a_rolling_restart_fails_loses_and_doubles_no_order(site):
    answers, is_over = [], asyncio.Event()
    desk = Desk(Account(site.calls[0], TRADERS + 4))
    armed = await desk.create(strategy(price_is("GT", "1510")))

    async def trade(account):
        for number in itertools.count():
            placed = await account.send(place(quantity=1 + number % 50))
            answers.append(("place", placed))
            if placed.http == 201:
                answers.append(("cancel", await account.send(cancel(placed.body["order_id"]))))
            if is_over.is_set():
                return
            await asyncio.sleep(0.3)

    async def more_answers():
        wanted = len(answers) + 10 * TRADERS
        await eventually(lambda: len(answers) > wanted, 60)

    accounts = [Account(site.balanced, number) for number in range(1, TRADERS + 1)]
    async with asyncio.TaskGroup() as traders:
        for account in accounts:
            traders.create_task(trade(account))
        for node in site.nodes:
            await more_answers()
            assert await node.gateway.stop() == 0
            assert await site.reconcilers() == 1
            await node.gateway.start()
        await more_answers()
        is_over.set()

    failed = [reply.body for _, reply in answers if reply.http != 201]
    assert not failed, Counter(str(each["reasons"] or each["status"]) for each in failed)
    sent = Counter(
        [(each["op"], each["order_id"]) for account in accounts for each in await account.ledger()]
    )
    assert sent == Counter((op, reply.body["broker_order_id"]) for op, reply in answers)
    assert set(sent.values()) == {1}
    await desk.move("1512.00")
    await desk.reaches(armed, state="done")
    assert len(await desk.account.ledger()) == 1
    outcomes = {each["decision_id"] for each in await site.final_records() if each["kind"] == "outcome"}
    assert {reply.body["decision_id"] for _, reply in answers} <= outcomes
    assert site.doorkeeper.refused == []
