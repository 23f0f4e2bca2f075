import pytest

from tests.policy.facts import PLACE, changed, encoded

DOUBTS = ["INFY has only 120 days of history", "TCS may hold an unadjusted split"]
WARNINGS = {
    "var": (
        {"risk.var_after": 50_001_0000},
        "VAR_EXCEEDED",
        "Rs 50,001.00, above the threshold of Rs 50,000.00",
    ),
    "doubts": ({"risk.doubts": DOUBTS}, "VAR_EXCEEDED", ", ".join(DOUBTS)),
    "no_var": ({"risk.var_after": None}, "VAR_EXCEEDED", "is missing (risk.var_after)"),
    "shortfall": ({"risk.shortfall_after": 75_001_0000}, "SHORTFALL_EXCEEDED", "Rs 75,001.00"),
    "sector": ({"risk.sector_value_after": 400_001_0000}, "SECTOR_CONCENTRATION", "Information Technology"),
    "vix": ({"risk.vix": 2501}, "VIX_HIGH", "25.01, above the threshold of 25.00"),
    "no_vix": ({"risk.vix": None}, "VIX_HIGH", "is not known"),
}


@pytest.mark.parametrize("name", WARNINGS)
async def test_a_warning_says_what_it_saw_and_does_not_deny(wasm, name):
    changes, code, words = WARNINGS[name]

    verdict = await wasm.decide(encoded(changed(PLACE, changes)))

    (warning,) = verdict.warnings
    assert (verdict.allow, verdict.reasons, warning.code) == (True, (), code)
    assert words in warning.message


async def test_measures_set_to_warn_never_deny_for_want_of_a_fact(wasm):
    assert (await wasm.decide(encoded(changed(PLACE, {"risk": None})))).allow


async def test_a_denial_keeps_its_warnings_apart_from_its_reasons(wasm):
    verdict = await wasm.decide(encoded(changed(PLACE, {"risk.vix": 2501, "kills.freeze": 1})))

    assert [each.code for each in verdict.reasons] == ["KILL_SWITCH"]
    assert [each.code for each in verdict.warnings] == ["VIX_HIGH"]
