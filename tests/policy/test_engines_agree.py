"""Wasm and the OPA server share no evaluator, so a decision must not depend on which one made it."""

import asyncio
from contextlib import AsyncExitStack

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.policy.examples import EXAMPLES
from tests.policy.facts import FIELDS, SOUND, changed, encoded, spoiled_values
from tests.policy.private_opa import private_opa

BASES = [*SOUND.values(), *(example.facts for example in EXAMPLES)]
FIGURES = sorted({value for value in FIELDS.values() if type(value) is int})
WORDS = [
    "SL",
    "LIMIT",
    "BUY",
    "SELL",
    "CNC",
    "NRML",
    "put",
    "suspended",
    "A1",
    "future",
    "commodity",
    "MARKET",
    "SL-M",
    "IOC",
    "closed",
    "pre_open",
    "post_close",
    "warn",
    "deny",
    "MODIFY_ORDER",
    "CANCEL_ORDER",
]


def values_like(sound):
    if isinstance(sound, bool):
        return st.booleans()
    if isinstance(sound, int):
        return st.sampled_from(FIGURES) | st.integers(0, 2 * sound + 30) | st.integers(-1, 2**63)
    if isinstance(sound, str):
        return st.sampled_from(WORDS) | st.text(max_size=8)
    return st.just(sound)


def change_to(path):
    return st.tuples(st.just(path), values_like(FIELDS[path]) | st.sampled_from(spoiled_values(FIELDS[path])))


changes = st.lists(st.one_of([change_to(path) for path in FIELDS]), max_size=5).map(dict)


@pytest.fixture(scope="module")
def verdicts(pack, wasm, tmp_path_factory):
    """Gives both engines' verdicts on one input."""
    with asyncio.Runner() as runner:
        stack = AsyncExitStack()
        server = runner.run(stack.enter_async_context(private_opa(pack, tmp_path_factory.mktemp("opa"))))
        yield lambda facts: [runner.run(engine.decide(encoded(facts))) for engine in (wasm, server.engine)]
        runner.run(stack.aclose())


def test_the_engines_agree_on_every_example_and_one_step_to_each_side(verdicts):
    neighbours = [
        changed(example.facts, {path: value + step})
        for example in EXAMPLES
        for path, value in example.changes.items()
        if type(value) is int
        for step in (-1, 1)
    ]

    for facts in BASES + neighbours:
        in_process, on_server = verdicts(facts)

        assert in_process == on_server


@settings(max_examples=500, derandomize=True, database=None, deadline=None)
@given(base=st.sampled_from(list(SOUND.values())) | st.sampled_from(BASES), changes=changes)
def test_the_engines_agree_on_varied_and_spoiled_inputs(verdicts, base, changes):
    in_process, on_server = verdicts(changed(base, changes))

    assert in_process == on_server
