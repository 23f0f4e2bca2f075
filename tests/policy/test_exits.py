"""G7: no limit on size, value or exposure, and no gap in their facts, holds up a cancel or an exit."""

import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.policy.facts import ABSENT, CANCEL, EXIT, MODIFY, PLACE, changed, encoded

LIMIT_FACTS = ("limits.order_value", "limits.exposure", "order.value", "book.exposure", "book.exposure_after")
WAYS_OUT = {
    "cancel": CANCEL,
    "exit": EXIT,
    "modified_exit": changed(MODIFY, {"order.side": "SELL", "order.exit": True}),
}
ONLY_EXITS = {
    "kills.exits_only": 1,
    "client.status": "suspended",
    "client.segments": [],
    "instrument.permitted": False,
    "book.age_ms": 10**9,
    "book.mismatches": 3,
}

figures = st.one_of(st.integers(0, 10**18), st.sampled_from([ABSENT, None, 0, -1, "unlimited"]))
limits_and_sizes = st.fixed_dictionaries(
    dict.fromkeys(LIMIT_FACTS, figures) | {"order.quantity": st.integers(1, 10**9)}
)


@pytest.mark.parametrize("name", WAYS_OUT)
@settings(max_examples=150, derandomize=True, database=None, deadline=None)
@given(changes=limits_and_sizes)
def test_a_way_out_passes_whatever_the_limits_are(wasm, name, changes):
    verdict = asyncio.run(wasm.decide(encoded(changed(WAYS_OUT[name], changes))))

    assert verdict.reasons == ()


@pytest.mark.parametrize(
    "changes", [dict.fromkeys(LIMIT_FACTS, ABSENT), ONLY_EXITS], ids=["no_limits", "curbs"]
)
async def test_a_way_out_passes_where_a_new_position_does_not(wasm, changes):
    requests = WAYS_OUT | {"place": PLACE}

    allowed = {
        name
        for name, facts in requests.items()
        if (await wasm.decide(encoded(changed(facts, changes)))).allow
    }

    assert allowed == WAYS_OUT.keys()


async def test_a_cancel_needs_only_a_login_its_order_an_algo_id_and_a_rate_slot(wasm):
    facts = {
        "op": "CANCEL_ORDER",
        "client": {"broker_session": True},
        "target": {"state": "working", "at_broker": True, "algo_id": "A9"},
        "algo": {"id": "A9"},
        "rate": {"count": 0},
        "limits": {"orders_per_second": 10},
    }

    assert (await wasm.decide(encoded(facts))).allow
