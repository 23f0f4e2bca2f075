"""Seeded noise on the routes that act on trading. The front answers a crash with 503, so no 5xx at all is accepted."""

import asyncio
import json
import urllib.request
from urllib.parse import quote_from_bytes

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import validate

from gateway.drill.calls import cancel, modify, place
from tests.gate import raw
from tests.gate.fuzz import spoiled

WHY = {"reason": "fuzz"}
LINE = {"exchange": "NSE", "symbol": "INFY", "product": "MIS"}
# Each route, with bodies that are well formed and yet can send nothing.
ROUTES = {
    "POST /v1/orders": [place(quantity=999, limit_price="9999.99"), modify("x", quantity=1), cancel("x")],
    "POST /v1/kill-switches": [{"scope": "algo", "target": "none", "mode": "freeze", **WHY}],
    "POST /v1/square-offs": [{"client_id": "DEMO2", "protection_bps": 1, **WHY}],
    "POST /v1/orders/{order_id}/resolution": [{"state": "not_sent", **WHY}],
    "POST /v1/clients/{client_id}/mismatch-resolution": [{**LINE, "broker_quantity": 1, **WHY}],
    "PUT /v1/clients/{client_id}/broker-session": [{"access_token": "not the token"}],
    "POST /v1/journal/accepted-loss": [WHY],
    "DELETE /v1/kill-switches/{kill_id}": [WHY],
    "PATCH /v1/limits/firm": [{"limits": {"vix": 2_500, "daily_loss": "1 lakh", "restricted": ["X"]}, **WHY}],
    "PATCH /v1/limits/{layer}/{subject}": [{"limits": {"exposure": "1 lakh", "position_lots": 1}, **WHY}],
    "PATCH /v1/clients/{client_id}": [{"group": None, "pan": "ABCDE1234F", **WHY}],
    "PUT /v1/algos/{exchange}/{algo_id}": [
        {
            "owner": "x",
            "box": "white",
            "clients": ["DEMO2"],
            "valid_from": "2027-01-01",
            "valid_to": None,
            **WHY,
        }
    ],
    "DELETE /v1/algos/{exchange}/{algo_id}": [WHY],
    "PUT /v1/calendar/overrides/{day}/{segment}": [{"opens": "10:00", "closes": "12:00", **WHY}],
    "DELETE /v1/calendar/overrides/{day}/{segment}": [WHY],
    "PUT /v1/demo/clock": [{"at": "2027-01-04T11:00+05:30"}],
    "POST /v1/policy": [{"sources": {"no such name": "x"}, **WHY}],
    "POST /v1/reference": [WHY],
    **{f"GET /v1/{path}": [WHY] for path in ("limits", "clients/{client_id}/limits", "algos", "policy")},
    **{f"GET /v1/{path}": [WHY] for path in ("calendar", "calendar/overrides", "reference")},
    "GET /v1/instruments/{exchange}/{symbol}": [WHY],
    **{f"GET {path}": [WHY] for path in ("/healthz", "/readyz", "/v1/schema/sir")},
    **{f"GET /v1/{path}": [WHY] for path in ("orders", "positions", "events", "attention")},
    **{f"GET /v1/{path}": [WHY] for path in ("decisions", "kill-switches", "orders/{order_id}")},
    **{f"GET /v1/{path}": [WHY] for path in ("decisions/{decision_id}", "kill-switches/{kill_id}")},
}
FITTING = {"layer": "client", "exchange": "NSE", "symbol": "INFY", "day": "2027-02-06", "segment": "equity"}
# Each upload is read by a process of its own.
UPLOADS_MAX = 8
_WORDS = [
    "",
    "DEMO2",
    "0",
    "-1",
    "9" * 30,
    "१-a-१",
    "1-'-1",
    "2027-01-04",
    "0001-01-01T00:00+23:59",
    "\0",
    "\\",
]
TEXT = (st.sampled_from(_WORDS) | st.text(max_size=12)).map(str.encode) | st.binary(max_size=12)
IN_A_URL = TEXT.map(lambda text: quote_from_bytes(text, safe=""))
HEADER_NAMES = st.sampled_from(
    [b"Idempotency-Key", b"Last-Event-ID", b"Content-Type", b"Content-Encoding", b"Host", b"Authorization"]
)


def fetched(url):
    with urllib.request.urlopen(url) as reply:
        return json.load(reply)


@pytest.fixture(scope="module")
def operations(served):
    paths = fetched(f"{served.facts['url']}/openapi.json")["paths"]
    return {f"{method.upper()} {path}": each for path in paths for method, each in paths[path].items()}


@pytest.mark.parametrize("route", ROUTES)
def test_no_request_gets_a_5xx_or_reaches_the_broker(served, operations, route):
    @settings(max_examples=UPLOADS_MAX if route == "POST /v1/reference" else 60)
    @given(st.data())
    def each_request(data):
        send_noise(served, operations, route, data)

    each_request()
    assert fetched(f"{served.facts['broker_url']}/sim/ledger") == []


def send_noise(served, operations, route, data):
    facts, (method, target) = served.facts, route.split()
    known = operations[route].get("parameters", [])
    for name in (each["name"] for each in known if each["in"] == "path"):
        target = target.replace(f"{{{name}}}", data.draw(st.just(FITTING.get(name, "DEMO2")) | IN_A_URL))
    headers = [
        raw.bearer(facts, "agent" if route == "POST /v1/orders" else "risk"),
        (b"Idempotency-Key", b"k"),
    ]
    nearly_right = st.sampled_from(ROUTES[route]).flatmap(spoiled).map(lambda each: json.dumps(each).encode())
    body = b"" if method in ("GET", "DELETE") else data.draw(nearly_right)
    match data.draw(st.sampled_from(["usual", "usual", "usual", "query", "headers", "body"])):
        case "usual" if body:
            pass
        case "usual" | "query":
            names = st.sampled_from([*(each["name"] for each in known if each["in"] == "query"), "x", "%ff"])
            target += "?" + "&".join(
                map("=".join, data.draw(st.lists(st.tuples(names, IN_A_URL), max_size=2)))
            )
        case "headers":
            headers += data.draw(st.lists(st.tuples(HEADER_NAMES, TEXT), min_size=1, max_size=2))
        case "body":
            body = data.draw(st.binary(max_size=30))

    status, reply = asyncio.run(raw.send(facts, method.encode(), target.encode(), headers, body))

    assert status < 500, reply
    if status == 422:
        assert all(reason["observed"] is not None for reason in json.loads(reply)["reasons"])
    if route == "POST /v1/orders" and status not in (400, 401):
        assert (status in (403, 422), bool(json.loads(reply)["decision_id"])) == (True, True)


async def test_the_published_examples_and_real_answers_fit_the_openapi_document(calls):
    document = (await calls.call(None, "GET", "/openapi.json")).body
    published = (await calls.call(None, "GET", "/v1/schema/sir")).body
    sending = document["paths"]["/v1/orders"]["post"]
    request = sending["requestBody"]["content"]["application/json"]
    examples = [example["value"] for example in request["examples"].values()]

    assert {example["op"] for example in examples} == {"PLACE_ORDER", "MODIFY_ORDER", "CANCEL_ORDER"}
    for example in examples:
        validate(example, published)
        validate(example, request["schema"] | {"components": document["components"]})
        reply = await calls.order(example | {"algo_id": "unregistered"})
        answer = sending["responses"][str(reply.http)]["content"]["application/json"]["schema"]
        validate(reply.body, answer | {"components": document["components"]})
        assert (
            "ALGO_ID_NOT_PERMITTED" if example["op"] == "PLACE_ORDER" else "ORDER_NOT_FOUND"
        ) in reply.codes
