from types import SimpleNamespace

import pytest

from gateway.approvals.refusals import QUEUE_FULL
from gateway.clock import Clock
from gateway.directory.people import Caller
from gateway.kills.strikes import Strikes
from gateway.pipeline.answers import Answer
from gateway.refusals import MALFORMED, TOO_MANY_TRIES


@pytest.mark.parametrize(
    ("refusal", "keys"), [(QUEUE_FULL, ["key"]), (TOO_MANY_TRIES, ["key"]), (MALFORMED, [])]
)
async def test_flooding_the_queue_of_approvals_is_a_strike(refusal, keys):
    async def run(*_):
        return []

    strikes = Strikes(SimpleNamespace(run=run), Clock())

    strikes.judge(Caller("key", "agent", "DEMO1"), Answer("denied", reasons=[refusal.because("A test.")]))

    assert list(await strikes.share()) == keys
