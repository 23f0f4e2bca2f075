import asyncio
import json
import re

import pytest

from brokers.http import open_session
from gateway.api.app import build_app
from gateway.api.declarations import Declarations
from gateway.directory.people import Caller
from gateway.drill.calls import cancel, place
from gateway.ids import new_id
from gateway.refusals import Refused
from tests.account import Account
from tests.rules.desk import settled
from tests.staff.install import People
from tests.staff.routes import BOUND, EVERYONE, ROUTES, routes_of

SETTINGS = {"demo_clients": 2}
WHY = {"reason": "A test."}
PUBLIC = {"exchange": "NSE", "symbol": "INFY"}
SIGN_OUT = "DELETE /v1/me/session"
# A refusal of a body that is malformed would prove nothing, so these are well formed.
BODIES = {
    "PUT /v1/mandates/{key_id}": {"mandate": {"exchanges": ["NSE"]}, **WHY},
    "PUT /v1/clients/{client_id}/static-ips": {"primary": "203.0.113.7", **WHY},
    "POST /v1/keys/{key_id}/authorisation": {"code_challenge": "c" * 43},
    "PATCH /v1/clients/{client_id}/broker-credentials": {"credentials": {"api_key": "mine"}, **WHY},
    "POST /v1/clients/{client_id}/broker-login": {"values": {"request_token": "mine"}},
    "PATCH /v1/keys/{key_id}": {"label": "mine now", **WHY},
    "PUT /v1/gtts/{order_id}": {"legs": [{"trigger_price": "1400", "limit_price": "1400", "quantity": 1}]},
}


@pytest.fixture(scope="module")
def people(served):
    """Each role is a person who signed in, but for the agent. Those bound to a client are DEMO1's."""
    people = People(served, served.facts)

    async def add_all():
        async with open_session(30) as http:
            await people.add(http, "bound-viewer", "viewer", client_id="DEMO1")
            await people.add(http, "trader", "trader", client_id="DEMO1")
            for role in ("viewer", "compliance", "risk"):
                await people.add(http, role, role)

    # The demo's own admin stays, since one who signed in to a single-user install holds every role.
    asyncio.run(add_all())
    people.facts["tokens"]["stranger"] = "pehra_" + "x" * 43
    return people


async def ask(http, people, who, method, target, body=None):
    headers = {"Idempotency-Key": new_id()} | (
        {"Authorization": f"Bearer {people.facts['tokens'][who]}"} if who else {}
    )
    async with http.request(
        method, people.facts["url"] + target, json=body, headers=headers, allow_redirects=False
    ) as reply:
        if reply.content_type == "text/event-stream":
            return reply.status, (await reply.content.readany()).decode()
        return reply.status, (await reply.read()).decode(errors="replace")


def test_every_route_declares_exactly_one_permission():
    assert [str(route) for route in ROUTES if len(route.declared) != 1] == []


def test_a_route_that_declares_no_permission_is_noticed_and_admits_nobody():
    app = build_app(None)
    app.get("/v1/forgotten")(lambda: "a secret")

    assert [route.path for route in routes_of(app) if not route.declared] == ["/v1/forgotten"]
    with pytest.raises(Refused):
        Declarations(app).find("GET", "/v1/forgotten").permission.admit(Caller("key", "admin"))


def test_only_these_routes_are_open():
    assert {route.path for route in ROUTES if route.declared == ["Open"]} == {
        *("/healthz", "/readyz", "/openapi.json", "/v1/schema/sir"),
        *(
            "/v1/setup",
            "/v1/enrolments",
            "/v1/recoveries",
            "/v1/sessions",
            "/v1/oidc/flows",
            "/v1/oidc/sessions",
        ),
        *("/.well-known/oauth-authorization-server", "/oauth/authorize", "/oauth/token"),
    }


async def test_a_caller_bound_to_one_client_gets_nothing_of_another(people, http):
    theirs, faults = await belongings_of_the_other_client(people.calls(http)), []
    ledger = await people.calls(http).sim("ledger")
    parameters = (await people.calls(http).call(None, "GET", "/openapi.json")).body["paths"]
    guarded = [each for each in ROUTES if each.declared != ["Open"] and str(each) != SIGN_OUT]
    # Reads come first, since a denied cancel of their order leaves the caller a record of its own to read.
    for route in sorted(guarded, key=lambda each: each.method != "GET"):
        known = parameters.get(route.path, {}).get(route.method.lower(), {}).get("parameters", [])
        for who in route.admitted & BOUND:
            for target, body, must_refuse in prying(route, known, theirs):
                status, text = await ask(http, people, who, route.method, target, body)
                asked = target + json.dumps(body)
                leaked = [each for each in theirs.values() if each in text and each not in asked]
                if leaked or (must_refuse and status not in (403, 404)):
                    faults.append((who, route.method, target, status, leaked, text[:300]))

    assert not faults, "\n".join(map(str, faults))
    assert await people.calls(http).sim("ledger") == ledger
    _, own_denial = await ask(http, people, "agent", "GET", f"/v1/why/{theirs['order_id']}")
    assert {each for each in theirs.values() if each in own_denial} <= {theirs["order_id"]}
    assert "DEMO1" in own_denial
    for name in (
        "orders/{order_id}",
        "why/{id}",
        "approvals/{approval_id}",
        "keys/{key_id}",
        "strategies/{strategy_id}",
    ):
        assert (await ask(http, people, "trader2", "GET", "/v1/" + name.format(**theirs)))[0] == 200


async def belongings_of_the_other_client(calls):
    other = Account(calls, 2)
    order = (await settled(other, place(quantity=7) | {"provenance": {"user_message": "private words"}})).body
    await other.set_limits(approval_value="20000")
    held = (await settled(other, place(quantity=77))).body
    named = {name: order[name] for name in ("order_id", "decision_id", "broker_order_id", "tag")}
    never = {"left": {"type": "price"}, "operator": "GT", "right": {"type": "constant", "value": "9000"}}
    buy = {"action": "BUY", "quantity": 1, "product": "MIS", "order_type": "LIMIT", "limit_price": "1400"}
    wish = PUBLIC | {"trigger_condition": never, "execution_logic": buy}
    strategy = await calls.call("agent2", "POST", "/v1/strategies", wish, {"Idempotency-Key": new_id()})
    found = {
        "strategy_id": strategy.body["id"],
        "client_id": other.id,
        "key_id": "demo-agent2",
        "id": order["order_id"],
        "words": "private words",
    }
    return named | found | {"approval_id": held["approval_id"]}


def prying(route, parameters, theirs):
    """Each way to name the other client's things, with whether it has to be refused outright."""
    body = BODIES.get(str(route), WHY) if route.method in ("POST", "PUT", "PATCH") else None
    if route.path in ("/v1/orders", "/v1/orders/check") and route.method == "POST":
        body = cancel(theirs["order_id"])
    queries = [each["name"] for each in parameters if each["in"] == "query"]
    path = route.path.format(**theirs, **PUBLIC) + ("?reason=test&" if "reason" in queries else "?")
    yield path.rstrip("?&"), body, any(f"{{{name}}}" in route.path for name in theirs)
    for name in set(queries) & set(theirs):
        # Funds and positions hold no ID to look for, so naming the client has to be refused.
        yield f"{path}{name}={theirs[name]}", body, name == "client_id"
    if "{id}" in route.path:
        yield from ((route.path.format(id=each), body, True) for each in theirs.values())


async def test_every_route_admits_just_those_whom_its_signature_names(people, http):
    wrong = []
    for route in sorted(ROUTES, key=lambda each: str(each) == SIGN_OUT):
        target, body = re.sub(r"{\w+}", "x", route.path), None if route.method == "GET" else {}
        for who in (*sorted(EVERYONE), None, "stranger"):
            status, text = await ask(http, people, who, route.method, target, body)
            refusal = {401: "UNAUTHENTICATED", 403: "ROLE_NOT_PERMITTED"}.get(status)
            expected = None if who in route.admitted else 403 if who in EVERYONE else 401
            # A metric has that code as a label.
            has_crashed = re.search('(?<!code=")INTERNAL_ERROR', text)
            if (status if refusal and refusal in text else None) != expected or has_crashed:
                wrong.append((str(route), who, status, text[:300]))

    assert not wrong, "\n".join(map(str, wrong))
