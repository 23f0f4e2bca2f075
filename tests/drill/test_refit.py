"""The drill's instruments are fitted from outside, so a change to the product must not disarm one unseen."""

import re
import sys
from pathlib import Path
from types import ModuleType

import pytest

import gateway
from gateway.drill.rig import refit, sabotage, traps
from gateway.drill.rig.switches import GUARDS, STEPS, STRATEGY_GUARDS


class Asked(set):
    is_set = set.add


@pytest.fixture
def fitted(monkeypatch):
    """Each original and its switch. Every check is made, and nothing is replaced."""
    found = []

    def note(original, stand_in, when=None):
        refit.refit(original, stand_in, when)
        found.append((original, when))

    monkeypatch.setattr(refit, "setattr", lambda *_: None, raising=False)
    for module in (traps, sabotage):
        monkeypatch.setattr(module, "refit", note)
    switches = Asked()
    traps.fit_traps(switches)
    sabotage.fit_sabotage(switches)
    return switches, found


def test_every_step_and_guard_has_an_instrument(fitted):
    switches, found = fitted

    for _, when in found:
        if when:
            when()

    assert (tuple(traps.TRAPPED), switches) == (STEPS, {*GUARDS, *STRATEGY_GUARDS})


def test_the_product_still_calls_all_that_is_instrumented(fitted):
    files = (each for each in Path(gateway.__file__).parent.rglob("*.py") if "drill" not in each.parts)
    called = set(re.findall(r"(?<!def )\b(\w+)\(", "".join(each.read_text() for each in files)))

    assert {original.__name__ for original, _ in fitted[1]} - called == set()


def test_a_function_is_replaced_wherever_it_was_imported(monkeypatch):
    home, user = ModuleType("home"), ModuleType("user")
    exec("def count(): return 1", vars(home))
    user.count = home.count
    for module in (home, user):
        monkeypatch.setitem(sys.modules, module.__name__, module)

    refit.refit(home.count, lambda: 0)

    assert (home.count(), user.count()) == (0, 0)


def test_a_step_that_is_no_longer_async_is_refused():
    async def stand_in():
        pass

    with pytest.raises(TypeError, match="async"):
        refit.refit(traps.fit_traps, stand_in)
