"""A stand-in for OPA holds the pack faithfully, and then answers with something that must not be believed."""

import json
from contextlib import suppress
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as LocalServer

from gateway.errors import Unavailable
from gateway.policy import server as policy_server
from gateway.policy.opa_api import NoAnswer, OpaApi
from gateway.policy.server import ServerEngine
from gateway.policy.wasm_judge import WasmJudge
from tests.policy.facts import ABSENT, PLACE, changed, encoded

SPOILED_ALLOWS = {
    "undefined": {"result": ABSENT},
    "bare_true": {"result": True},
    "another_revision": {"result.revision": "0" * 64},
    "no_revision": {"result.revision": ABSENT},
    "allow_as_text": {"result.decision.allow": "true"},
    "allow_as_number": {"result.decision.allow": 1},
    "denial_without_reasons": {"result.decision.allow": False},
    "allow_with_a_failure": {"result.decision.failed": {"exposure": None}},
    "controls_left_out": {"result.decision.passed": 3},
    "unknown_control_skipped": {"result.decision.skipped": ["no_such_control"]},
    "unknown_control_warned": {"result.decision.warned": {"no_such_control": None}},
    "allow_and_hold": {"result.decision.hold": True},
    "allow_with_a_held_control": {"result.decision.held": {"human_approval": None}},
    "hold_without_a_reason": {"result.decision.allow": False, "result.decision.hold": True},
    "unknown_field": {"result.decision.override": True},
}
BROKEN_REPLIES = {
    "empty": (200, b""),
    "html": (200, b"<html>Please log in</html>"),
    "cut_short": (200, b'{"result": {"revision": "'),
    "not_utf8": (200, b'{"result": {"revision": "\xff"}}'),
    "allow_under_500": (500, None),
    "allow_under_redirect": (307, None),
}


class FakeOpa:
    """Denies an empty input and a bare order, and allows any other, unless `reply` is set."""

    def __init__(self, pack):
        judge = WasmJudge(pack)
        (self._on_bare_order,) = json.loads(judge._instance.evaluate(policy_server.BARE_ORDER))
        skipped = judge.decide(encoded(PLACE)).skipped
        decision = {"allow": True, "passed": len(pack.names) - len(skipped), "skipped": skipped, "failed": {}}
        self.allow = {"result": {"revision": pack.revision, "decision": decision}}
        self.reply = None
        self.app = web.Application()
        self.app.router.add_get("/v1/policies", self._list)
        self.app.router.add_put("/v1/policies/{id:.+}", self._upload)
        self.app.router.add_post("/v1/data/{path:.+}", self._evaluate)
        self._modules = {}
        self._names = pack.names

    async def _list(self, _):
        return web.json_response({"result": list(self._modules.values())})

    async def _upload(self, request):
        module_id = request.match_info["id"]
        syntax = {"package": {"path": [{"value": "data"}, {"value": module_id.partition("/")[0]}]}}
        self._modules[module_id] = {"id": module_id, "raw": await request.text(), "ast": syntax}
        return web.json_response({})

    async def _evaluate(self, request):
        if self.reply:
            return web.Response(status=self.reply[0], body=self.reply[1])
        if policy_server.BARE_ORDER in await request.read():
            return web.json_response(self._on_bare_order)
        if json.loads(await request.read())["input"]:
            return web.json_response(self.allow)
        denial = {"allow": False, "passed": 0, "skipped": [], "failed": dict.fromkeys(self._names)}
        return web.json_response(changed(self.allow, {"result.decision": denial}))


@pytest.fixture
def fake(pack):
    return FakeOpa(pack)


@pytest.fixture
async def engine(pack, fake):
    async with LocalServer(fake.app) as server:
        engine = ServerEngine(pack, f"http://127.0.0.1:{server.port}")
        await engine.maintain()
        yield engine
        await engine.close()


async def assert_disbelieved_until_well(engine, fake, status, body):
    fake.reply = (status, body)
    with pytest.raises(Unavailable):
        await engine.decide(encoded(PLACE))

    fake.reply = None
    with pytest.raises(Unavailable):
        await engine.decide(encoded(PLACE))
    await engine.maintain()
    assert (await engine.decide(encoded(PLACE))).allow


@pytest.mark.parametrize("name", SPOILED_ALLOWS)
async def test_an_answer_that_does_not_add_up_is_no_verdict(engine, fake, name):
    await assert_disbelieved_until_well(engine, fake, 200, encoded(changed(fake.allow, SPOILED_ALLOWS[name])))


@pytest.mark.parametrize("name", BROKEN_REPLIES)
async def test_a_broken_reply_is_no_verdict(engine, fake, name):
    status, body = BROKEN_REPLIES[name]

    await assert_disbelieved_until_well(engine, fake, status, encoded(fake.allow) if body is None else body)


async def test_a_server_that_allows_an_empty_input_is_taken_out_of_service(engine, fake):
    fake.reply = (200, encoded(fake.allow))

    with suppress(Unavailable):
        await engine.maintain()

    with pytest.raises(Unavailable, match="an empty input was allowed"):
        await engine.decide(encoded(PLACE))


@pytest.fixture
def calls(engine, monkeypatch):
    """Each call to the server from now on. A method in `silent` gets no answer, once for each time it is there."""
    real = OpaApi._call

    async def call(api, method, *rest):
        made.methods.append(method)
        if method in made.silent:
            made.silent.remove(method)
            raise NoAnswer("policy", "no answer")
        return await real(api, method, *rest)

    made = SimpleNamespace(methods=[], silent=[])
    monkeypatch.setattr(OpaApi, "_call", call)
    return made


async def test_a_server_that_answers_rightly_is_not_asked_for_its_listing(engine, calls):
    await engine.maintain()

    assert calls.methods == ["POST"]


async def test_an_edit_that_shows_in_no_answer_is_undone_at_the_next_listing(engine, fake, monkeypatch):
    module = next(iter(fake._modules.values()))
    source, module["raw"] = module["raw"], "package edited"
    monkeypatch.setattr(policy_server, "LISTING_SECONDS", 0)
    await engine.maintain()

    assert fake._modules[module["id"]]["raw"] == source


async def test_a_slow_listing_denies_no_order(engine, calls, monkeypatch):
    monkeypatch.setattr(policy_server, "LISTING_SECONDS", 0)
    calls.silent += ["GET"]
    await engine.maintain()

    assert "GET" in calls.methods
    assert (await engine.decide(encoded(PLACE))).allow


async def test_one_slow_answer_denies_only_its_own_order(engine, calls):
    for _ in range(2):
        calls.silent += ["POST"]
        with pytest.raises(Unavailable):
            await engine.decide(encoded(PLACE))

        assert (await engine.decide(encoded(PLACE))).allow


async def test_after_two_in_a_row_orders_are_denied_at_once_until_it_answers(engine, calls):
    calls.silent += ["POST", "POST"]
    for _ in range(3):
        with pytest.raises(Unavailable):
            await engine.decide(encoded(PLACE))
    await engine.maintain()

    assert calls.methods == ["POST"] * 3
    assert (await engine.decide(encoded(PLACE))).allow
