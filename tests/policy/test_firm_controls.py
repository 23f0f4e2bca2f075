"""A firm's controls only tighten, and leave cancels and exits alone, under either engine."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from gateway.policy.firm import build_with_firm
from gateway.policy.wasm import WasmEngine
from tests.policy.examples import EXAMPLES
from tests.policy.facts import CANCEL, EXIT, MODIFY, PLACE, changed, encoded
from tests.policy.firm_sources import DOCUMENTED, ENDLESS, NUMBERS, control
from tests.policy.private_opa import private_opa

# It misbehaves as an extra fact tells it to, and passes otherwise.
MOODY = f"""
outcome := "pass" if not input.client.mood
outcome := "pass" if {{ input.client.mood == "loops"; {ENDLESS} }}
outcome := "pass" if input.client.mood == "conflicts"
outcome := "not_applicable" if input.client.mood == "conflicts"
outcome := true if input.client.mood == "says_true"
outcome := "warn" if input.client.mood == "warns"
evidence := "text" if input.client.mood == "garbles"
evidence := {{"observed": "INFY"}} if input.client.mood == "warns"
{NUMBERS}
"""
FAULTS = {
    "loops": "FIRM_CONTROLS_FAILED",
    "conflicts": "FIRM_CONTROLS_FAILED",
    "garbles": "FIRM_CONTROLS_FAILED",
    "says_true": "MOODY",
    "says_nothing": "MOODY",
}


@pytest.fixture(scope="module")
def firm_pack(opa, cache_dir):
    return build_with_firm(DOCUMENTED | control("moody", MOODY), opa, cache_dir)


@pytest.fixture(scope="module", params=["wasm", "server"])
def decide(request, firm_pack, tmp_path_factory):
    with asyncio.Runner() as runner:
        stack = AsyncExitStack()
        if request.param == "wasm":
            engine = WasmEngine(firm_pack)
        else:
            server = private_opa(firm_pack, tmp_path_factory.mktemp("opa"))
            engine = runner.run(stack.enter_async_context(server)).engine
        runner.run(engine.maintain())
        yield lambda facts: runner.run(engine.decide(encoded(facts)))
        runner.run(stack.aclose())


def codes(reasons):
    return [reason.code for reason in reasons]


def test_an_order_must_pass_the_firms_controls_too(decide, firm_pack):
    allowed = decide(PLACE)
    denied = decide(changed(MODIFY, {"instrument.underlying": "TCS", "kills.freeze": 1}))

    assert (allowed.allow, allowed.revision) == (True, firm_pack.revision)
    assert (denied.allow, codes(denied.reasons)) == (False, ["KILL_SWITCH", "RESTRICTED_SECURITY"])
    assert denied.reasons[1].remedy.startswith("Ask compliance staff about TCS.")


def test_passing_the_firms_controls_lifts_no_shipped_denial(decide):
    assert [example.name for example in EXAMPLES if decide(example.facts).allow] == []


def test_a_firms_control_can_warn(decide):
    verdict = decide(changed(PLACE, {"client.mood": "warns"}))

    assert (verdict.allow, codes(verdict.warnings)) == (True, ["MOODY"])


@pytest.mark.parametrize("mood", FAULTS)
def test_a_faulty_control_denies_that_order_and_no_other(decide, firm_pack, mood):
    verdict = decide(changed(PLACE, {"client.mood": mood}))

    assert (verdict.allow, codes(verdict.reasons)) == (False, [FAULTS[mood]])
    assert firm_pack.http_status(FAULTS[mood]) == 403
    assert decide(PLACE).allow


@pytest.mark.parametrize("mood", FAULTS)
def test_a_faulty_control_stops_no_cancel_or_exit(decide, mood):
    for way_out in (CANCEL, EXIT):
        verdict = decide(changed(way_out, {"client.mood": mood, "instrument.underlying": "TCS"}))

        assert (verdict.allow, verdict.skipped[-2:]) == (True, ["moody", "restricted_list"])


@pytest.mark.parametrize("look_alike", [1, "true", None])
def test_only_a_proven_exit_is_exempt(decide, look_alike):
    verdict = decide(changed(PLACE, {"order.exit": look_alike, "instrument.underlying": "TCS"}))

    assert (verdict.allow, codes(verdict.reasons)) == (False, ["RESTRICTED_SECURITY"])
