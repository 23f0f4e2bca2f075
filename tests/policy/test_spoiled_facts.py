"""Doubt denies: each field of the input is removed, nulled and mistyped in turn."""

import pytest

from tests.policy.examples import EXAMPLES
from tests.policy.facts import FIELDS, FUTURE, STOP, changed, encoded, spoiled_values, value_at

# What a new stop order in a stock future is not judged by: labels, and facts that only ever excuse a request.
UNNEEDED = {
    "algo.registered",
    "ban.sole_position",
    "book.exposure",
    "book.version",
    "instrument.index",
    "kills.ids",
    "order.exchange",
    "order.exit",
    "order.intended_duplicate",
    "order.square_off",
    "order.symbol",
    *(path for path in FIELDS if path.startswith("target")),
}


def mutations(facts):
    for path, sound in FIELDS.items():
        for value in spoiled_values(sound):
            yield path, value, encoded(changed(facts, {path: value}))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
async def test_no_spoiled_fact_lifts_a_denial(wasm, pack, example):
    """The example's own control must go on failing, so that another's denial cannot hide a hole in it."""
    code = pack.controls[pack.names.index(example.control)].code

    lifted = []
    for path, value, facts in mutations(example.facts):
        verdict = await wasm.decide(facts)
        if verdict.allow or code not in {reason.code for reason in verdict.reasons}:
            lifted.append((path, value))

    assert lifted == []


async def test_an_order_is_denied_once_any_fact_that_it_needs_is_spoiled(wasm):
    order = changed(
        FUTURE, {path: value_at(STOP, path) for path in ("order.order_type", "order.trigger_price")}
    )

    allowed = {path for path, _, facts in mutations(order) if (await wasm.decide(facts)).allow}

    assert allowed == UNNEEDED
