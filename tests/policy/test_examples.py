import pytest

from tests.policy.examples import EXAMPLES
from tests.policy.facts import ABSENT, FUTURE, PLACE, SOUND, changed, encoded


@pytest.mark.parametrize("name", SOUND)
async def test_a_sound_request_is_allowed(wasm, pack, name):
    verdict = await wasm.decide(encoded(SOUND[name]))

    assert (verdict.allow, verdict.reasons, verdict.warnings, verdict.revision) == (
        True,
        (),
        (),
        pack.revision,
    )


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
async def test_a_denial_gives_the_figures_and_a_remedy(wasm, pack, example):
    control = pack.controls[pack.names.index(example.control)]
    case = control.cases.get(example.label)
    remedy = case.remedy if case and case.remedy else control.remedy

    verdict = await wasm.decide(encoded(example.facts))

    assert not verdict.allow
    (reason,) = [each for each in verdict.reasons if each.code == control.code]
    assert (reason.message, reason.observed, reason.limit) == (
        example.message,
        example.observed,
        example.limit,
    )
    assert reason.remedy.startswith(remedy.partition("{")[0])
    assert reason.remedy.endswith(".")
    assert "{" not in reason.remedy


async def test_the_remedy_for_a_frozen_quantity_gives_the_lawful_split(wasm):
    facts = changed(FUTURE, {"order.quantity": 3900, "freeze.split": "1755 + 1755 + 390"})

    (reason,) = (await wasm.decide(encoded(facts))).reasons

    assert reason.remedy == "Send it as separate orders of 1755 + 1755 + 390."


@pytest.mark.parametrize(
    ("changes", "ending"),
    [
        ({"order.price": 1500_0300, "instrument.tick": 1000}, "tick are 1500.00 and 1500.10."),
        ({"order.quantity": 100, "instrument.lot": 65}, "lots are 65 and 130."),
        ({"order.quantity": 2, "instrument.lot": 65}, "lots are 65 and 130."),
        (
            {
                "order.quantity": 650,
                "order.value": 650_0000,
                "limits.order_value": 251_0000,
                "instrument.lot": 65,
            },
            "a quantity of 195.",
        ),
        (
            {
                "order.price": 1600_0000,
                "quote.last": 1501_1000,
                "limits.collar_bps": 500,
                "instrument.tick": 1000,
            },
            "from 1426.10 to 1576.10.",
        ),
    ],
)
async def test_a_remedy_gives_the_nearest_figures_that_pass(wasm, changes, ending):
    reasons = (await wasm.decide(encoded(changed(PLACE, changes)))).reasons

    assert reasons[0].remedy.endswith(ending)


def test_every_control_and_each_of_its_wordings_has_an_example(pack):
    cases = {f"{control.name}/{case}" for control in pack.controls for case in control.cases}

    assert {*pack.names, *cases} - {example.name for example in EXAMPLES} == set()


async def test_all_failing_controls_are_listed_in_pack_order(wasm, pack):
    facts = changed(PLACE, {"rate.count": 10, "order.price": 1500_0500, "kills.freeze": 1})

    codes = [reason.code for reason in (await wasm.decide(encoded(facts))).reasons]

    assert codes == ["KILL_SWITCH", "PRICE_OFF_TICK", "RATE_EXCEEDED"]
    assert [pack.http_status(code) for code in codes] == [403, 403, 429]


async def test_a_missing_fact_is_named(wasm):
    (reason,) = (await wasm.decide(encoded(changed(PLACE, {"limits.exposure": ABSENT})))).reasons

    assert reason.code == "EXPOSURE_EXCEEDED"
    assert "is missing (limits.exposure)" in reason.message
