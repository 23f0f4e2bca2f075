"""A request is held only if an approval is all that it lacks."""

from gateway.policy.firm import build_with_firm
from gateway.policy.wasm import WasmEngine
from tests.policy.facts import APPROVED, LARGE, changed, encoded
from tests.policy.firm_sources import DOCUMENTED


def codes(reasons):
    return [reason.code for reason in reasons]


async def test_a_large_order_is_held_until_it_is_approved(wasm):
    held, approved = [await wasm.decide(encoded(facts)) for facts in (LARGE, APPROVED)]

    assert (held.word, held.allow, codes(held.reasons)) == ("hold", False, ["APPROVAL_NEEDED"])
    assert approved.word == "allow"


async def test_a_denial_outranks_a_hold_and_warns_of_it(wasm):
    verdict = await wasm.decide(encoded(changed(LARGE, {"kills.freeze": 1})))

    assert (verdict.word, codes(verdict.reasons)) == ("deny", ["KILL_SWITCH"])
    assert codes(verdict.warnings) == ["APPROVAL_NEEDED"]


async def test_an_approval_excuses_no_other_control(wasm):
    verdict = await wasm.decide(encoded(changed(APPROVED, {"limits.order_value": 1})))

    assert (verdict.word, codes(verdict.reasons)) == ("deny", ["ORDER_VALUE_EXCEEDED"])


async def test_a_firms_control_turns_a_hold_into_a_denial_and_never_into_an_allow(opa, cache_dir):
    engine = WasmEngine(build_with_firm(DOCUMENTED, opa, cache_dir))

    passed = await engine.decide(encoded(changed(LARGE, {"instrument.underlying": "SAIL"})))
    failed = await engine.decide(encoded(changed(LARGE, {"instrument.underlying": "TCS"})))

    assert (passed.word, codes(passed.reasons)) == ("hold", ["APPROVAL_NEEDED"])
    assert (failed.word, codes(failed.reasons)) == ("deny", ["RESTRICTED_SECURITY"])
