"""A square-off passes a freeze and the limits, so it must never be what opens a position."""

import asyncio
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import pytest

from gateway.errors import Unavailable
from gateway.pipeline.decider import Decider
from gateway.pipeline.laps import Laps
from gateway.pipeline.proposal import Allowed, Plan
from gateway.refusals import Refused
from tests.book.samples import pending, ticket


async def decide(monkeypatch, *, square_off, adds_risk, closes_only=False, until_ms=0):
    """Policy allows the order. The planner has read the book after the order was drafted."""
    plan = Plan("decision", Mock())
    plan.order, plan.algo_id, plan.adds_risk = pending(ticket("SELL")), "99999", adds_risk
    monkeypatch.setattr(
        Decider, "read", AsyncMock(return_value=SimpleNamespace(claim=None, hold=None, now_ms=9))
    )
    monkeypatch.setattr(Decider, "_reserve", AsyncMock(return_value=True))
    verdict = SimpleNamespace(allow=True, revision="r", warnings=[])
    decider = Decider(
        books=SimpleNamespace(of=lambda _: SimpleNamespace(turn=asyncio.Lock())),
        planner=SimpleNamespace(plan=lambda *_: plan),
        engine=SimpleNamespace(decide=AsyncMock(return_value=verdict)),
        settler=None,
        directory=Mock(),
        journal=SimpleNamespace(problem=None),
        archive=None,
        brokers=SimpleNamespace(breaker_for=lambda _: SimpleNamespace(problem=None, admit=lambda: None)),
    )
    wishes = {"square_off": square_off, "closes_only": closes_only, "until_ms": until_ms}
    proposal = SimpleNamespace(client_id="C", kill_id="", grant=None, fingerprint="f", laps=Laps(), **wishes)
    return await decider.decide(proposal)


async def test_a_square_off_order_that_is_no_longer_an_exit_is_refused_though_policy_allows_it(monkeypatch):
    with pytest.raises(Refused, match="no longer close"):
        await decide(monkeypatch, square_off=True, adds_risk=True)

    Decider._reserve.assert_not_called()


@pytest.mark.parametrize(("square_off", "adds_risk"), [(True, False), (False, True)])
async def test_a_square_offs_exit_and_an_agents_new_risk_go_on(monkeypatch, square_off, adds_risk):
    assert isinstance(await decide(monkeypatch, square_off=square_off, adds_risk=adds_risk), Allowed)


async def test_a_strategys_stop_that_would_add_risk_is_refused(monkeypatch):
    with pytest.raises(Refused):
        await decide(monkeypatch, square_off=False, adds_risk=True, closes_only=True)

    Decider._reserve.assert_not_called()


async def test_a_strategys_order_gets_no_decision_after_its_time(monkeypatch):
    assert isinstance(await decide(monkeypatch, square_off=False, adds_risk=True, until_ms=9), Allowed)
    with pytest.raises(Unavailable):
        await decide(monkeypatch, square_off=False, adds_risk=True, until_ms=8)
