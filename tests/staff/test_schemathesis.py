"""Requests made from the OpenAPI document, fitting and not. PEHRA_TEST_EXAMPLES sets how many each route gets."""

import os
import re
import socket

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable

from tests.gate.inside import log_lines
from tests.staff.routes import ROUTES

SETTINGS = {"demo_clients": 3}
EXAMPLES = int(os.environ.get("PEHRA_TEST_EXAMPLES", "2"))
# With real IDs a request gets past the look-up. They are of a client whose tokens are not used here.
REAL = {
    "client_id": "DEMO3",
    "key_id": "demo-agent3",
    "exchange": "NSE",
    "symbol": "INFY",
    "subject": "DEMO3",
}
CALLERS = ("risk", "admin", "agent")


@pytest.fixture(scope="module")
def schema(served):
    return schemathesis.openapi.from_url(f"{served.facts['url']}/openapi.json")


@pytest.fixture(scope="module")
def own_url():
    """A port of this test's, on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}/"


def on_loopback(value, url):
    """So that no generated address is ever stored for the gateway to call."""
    if isinstance(value, dict):
        return {name: on_loopback(each, url) for name, each in value.items()}
    if isinstance(value, list):
        return [on_loopback(each, url) for each in value]
    return url if isinstance(value, str) and re.search(r"(?i)https?:|://", value) else value


@pytest.mark.parametrize("route", [each for each in ROUTES if each.path != "/openapi.json"], ids=str)
def test_no_generated_request_crashes_the_gateway(served, schema, own_url, route):
    if route.method.lower() not in schema.raw_schema["paths"].get(route.path, {}):
        assert route.path == "/mcp"
        return
    operation, facts, sent = schema[route.path][route.method], served.facts, []
    token = facts["tokens"][next(who for who in CALLERS if who in route.admitted)]

    @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(st.data(), st.booleans())
    def each_request(data, with_real_ids):
        case = data.draw(operation.as_strategy(generation_mode=mode))
        case.body = on_loopback(case.body, own_url)
        if with_real_ids and case.path_parameters:
            case.path_parameters = {
                name: REAL.get(name, value) for name, value in case.path_parameters.items()
            }
        asked = case.as_transport_kwargs(base_url=facts["url"], headers={"Authorization": f"Bearer {token}"})
        with requests.request(**asked, stream=True, allow_redirects=False, timeout=60) as reply:
            sent.append(reply.status_code)
            assert reply.status_code < 500 or (
                reply.status_code == 503 and "INTERNAL_ERROR" not in reply.text
            ), asked

    for mode in schemathesis.GenerationMode:
        try:
            each_request()
        except (Unsatisfiable, pytest.skip.Exception, schemathesis.core.control.SkipTest):
            # A route that takes nothing cannot be asked wrongly.
            assert mode is schemathesis.GenerationMode.NEGATIVE
    assert sent


def test_nothing_crashed_behind_the_replies(served):
    assert [line for line in log_lines(served) if "exception" in line] == []
