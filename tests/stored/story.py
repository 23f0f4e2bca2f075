"""A short and varied day in a demo, and what the API says about it afterwards."""

import signal

from gateway.drill.calls import Calls, cancel, modify, place
from tests.account import Account, eventually
from tests.policy.firm_sources import CONTROL
from tests.rules.desk import fill, settled

CLIENTS = ("DEMO1", "DEMO2")
PROVENANCE = {
    "user_message": "इन्फोसिस के 10 शेयर खरीदो",
    "agent_output": 'Buying "INFY" at the last price.\nNothing else.',
    "strategy_id": "momentum",
}


async def play(gateway, http):
    """Leaves positions, a resting order, a firm control and an engaged kill, from two starts."""
    calls = Calls(http, gateway.facts)
    first, second = Account(calls, 1), Account(calls, 2)
    await fill(first, place(limit_price="1500.00") | {"provenance": PROVENANCE})
    await fill(second, place(symbol="M&M", quantity=3, limit_price="3000.00") | {"algo_id": "99999"})
    await _modify_and_cancel(first)
    await _be_denied(first, place(quantity=1_000), place(limit_price="1000.00"), {"op": "BUY_EVERYTHING"})
    await calls.sim("faults", {"next_write": "reject"})
    assert (await settled(first, place(quantity=7))).http == 424
    await first.set_limits(order_value="20000")
    await _be_denied(first, place(quantity=20))
    kill_id = await _kill(calls, "DEMO1", "freeze")
    await _be_denied(first, place(quantity=2))
    await _as_risk(calls, "DELETE", f"/v1/kill-switches/{kill_id}?reason=Checked")
    sources = {"restricted_list.rego": CONTROL.replace("WIPRO", "SAIL")}
    await _as_risk(calls, "POST", "/v1/policy", {"sources": sources, "reason": "A mandate"})

    await gateway.stop(signal.SIGKILL)
    await gateway.start()
    calls = Calls(http, gateway.facts)
    first, second = Account(calls, 1), Account(calls, 2)
    await _be_denied(first, place(symbol="SAIL", limit_price="99.00"))
    await fill(first, place(side="SELL", quantity=4, limit_price="1500.00") | {"algo_id": "DEMO1-MOMENTUM"})
    resting = await settled(first, place(quantity=5, limit_price="1490.00"))
    await first.reaches(resting.body["order_id"], state="working")
    await _kill(calls, "DEMO2", "exits_only")


async def answers(calls):
    """The reply to each question about the past, by its path."""

    async def get(path):
        reply = await calls.call("compliance", "GET", path)
        assert reply.http == 200, reply.body
        return reply.body

    paths = ["/v1/kill-switches", "/v1/clients/DEMO1/limits"]
    decisions = (await get("/v1/decisions?limit=1000"))["items"]
    paths += [f"/v1/decisions/{decision['decision_id']}" for decision in decisions]
    for client_id in CLIENTS:
        orders = (await get(f"/v1/orders?client_id={client_id}"))["items"]
        paths += [f"/v1/orders/{order['order_id']}" for order in orders]
    return {path: await get(path) for path in paths}


async def assert_same_answers(calls, earlier):
    """A reply may have gained fields since."""
    for path, answer in earlier.items():
        reply = await calls.call("compliance", "GET", path)
        assert _cut_to(answer, reply.body) == answer, path


async def assert_is_evidence(calls, earlier):
    """Each decision is explained, the journal verifies, and a replay changes no verdict."""
    decisions = [answer for path, answer in earlier.items() if path.startswith("/v1/decisions/")]
    for decision in decisions:
        reply = await calls.call("compliance", "GET", f"/v1/why/{decision['decision_id']}")
        assert (reply.http, decision["decision_id"] in str(reply.body)) == (200, True), reply.body
    verified = (await calls.call("compliance", "POST", "/v1/audit/verify")).body
    assert (verified["ok"], verified["records"] > len(decisions)) == (True, True), verified
    replay = (await calls.call("compliance", "POST", "/v1/policy/replays")).body
    assert replay["replayed"] >= sum(bool(decision["input"]) for decision in decisions) > 10
    assert replay["changed"] == 0


def _cut_to(earlier, now):
    if isinstance(earlier, dict) and isinstance(now, dict):
        return {name: _cut_to(earlier[name], value) for name, value in now.items() if name in earlier}
    if isinstance(earlier, list) and isinstance(now, list) and len(earlier) == len(now):
        return list(map(_cut_to, earlier, now))
    return now


async def _modify_and_cancel(account):
    order_id = (await settled(account, place())).body["order_id"]
    await account.reaches(order_id, state="working")
    assert (await settled(account, modify(order_id, quantity=5, limit_price="1496.00"))).http == 201
    await account.reaches(order_id, quantity=5)
    assert (await settled(account, cancel(order_id))).http == 201
    await account.reaches(order_id, state="cancelled")


async def _be_denied(account, *requests):
    for sir in requests:
        assert (await settled(account, sir)).body["status"] == "denied"


async def _kill(calls, client_id, mode):
    asked = {"scope": "client", "target": client_id, "mode": mode, "reason": "A client's request"}
    return (await _as_risk(calls, "POST", "/v1/kill-switches", asked))["id"]


async def _as_risk(calls, method, path, body=None):
    async def once_ready():
        reply = await calls.call("risk", method, path, body)
        return reply.http != 503 and reply

    reply = await eventually(once_ready)
    assert reply.http in (200, 201), reply.body
    return reply.body
