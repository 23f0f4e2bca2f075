"""Steps for the tests of approvals and mandates, which run on two processes."""

import json

import psycopg
from typer.testing import CliRunner

from gateway.cli.main import app
from gateway.directory.people import token_hash
from gateway.drill.calls import Calls, place
from gateway.services import stores
from tests.account import Account, eventually
from tests.cluster.steps import persist, submit

LARGE = place(quantity=100)


def sql(cluster, statement, *values):
    with psycopg.connect(stores.postgres_url(cluster._folder).replace("+psycopg", "")) as database:
        database.execute(statement, values)


def owner_of(account):
    return account.agent.replace("agent", "trader")


async def own(account, **args):
    order = await submit(account, place(**args))
    await account.reaches(order["order_id"], state="filled")


async def add_key(cluster, account, name, role="agent"):
    """Another key of the account's client, as seen through the same process."""
    key_id = f"{name}-{account.id}"
    columns = "id, token_sha256, role, client_id, revoked"
    values = key_id, token_hash(key_id.encode()), role, account.id
    sql(cluster, f"INSERT INTO api_keys ({columns}) VALUES (%s, %s, %s, %s, false)", *values)
    calls = Calls(account.calls.session, {**account.calls.facts, "tokens": {account.agent: key_id}})
    other = Account(calls, int(account.id.removeprefix("DEMO")))

    async def is_known():
        return (await calls.call(other.agent, "GET", "/v1/approvals")).http == 200

    await eventually(is_known)
    return other


async def until_each(sides, path, fits):
    """A change reaches the other process with its next poll."""

    async def all_fit():
        return all([fits(await side.get(path)) for side in sides])

    await eventually(all_fit)


async def set_mandate(sides, /, **terms):
    first = sides[0]
    asked = {"mandate": terms, "reason": "A test."}
    reply = await first.calls.call(owner_of(first), "PUT", f"/v1/mandates/demo-{first.agent}", asked)
    assert reply.http == 200, reply.body
    await until_each(sides, "/v1/mandate", lambda found: found["mandate"] == reply.body["mandate"])


async def hold(account, sir, key=None):
    reply = await persist(account, sir, key)
    assert (reply.http, reply.body["status"]) == (202, "awaiting_approval"), reply.body
    return reply.body


async def decide(account, held, action="approve", who=None, **body):
    path = f"/v1/approvals/{held['approval_id']}/{action}"
    return await account.calls.call(who or owner_of(account), "POST", path, body or None)


async def until_state(account, held, state):
    await until_each([account], f"/v1/approvals/{held['approval_id']}", lambda found: found["state"] == state)


async def records(cluster, **wanted):
    bodies = (json.loads(row.body) for row in await cluster.journal.records())
    return sorted((body for body in bodies if wanted.items() <= body.items()), key=lambda body: body["at"])


def shell(account, who, *words):
    facts = account.calls.facts
    environment = {"PEHRA_URL": facts["url"], "PEHRA_TOKEN": facts["tokens"][who]}
    return CliRunner().invoke(app, list(words), env=environment, catch_exceptions=False)
