"""An agent's commands in the shell."""

import json

from gateway.drill.calls import place
from tests.agents.ways import WAITING
from tests.rules.desk import Desk


def test_an_agent_asks_from_the_shell(served, account, tmp_path):
    desk = Desk(served, None, tmp_path)
    shown = {
        "headroom": "1000000.00",
        "funds": "10000000.00",
        "holdings": "There are none.",
        "quotes NSE:M&M": "3000.00",
        "instruments nifty 26500 ce": "NIFTY27JAN26500CE",
    }

    checked = desk.run("check", "-", who=account.agent, typed=json.dumps(place(quantity=400)))

    assert (checked.exit_code, "would pass: 334" in checked.stdout) == (3, True)
    for words, figure in shown.items():
        assert figure in desk.pehra(*words.split(), who=account.agent)


def test_a_strategy_is_made_and_stopped_from_the_shell(served, account, tmp_path):
    desk, text = Desk(served, None, tmp_path), json.dumps(WAITING | {"strategy_id": "s1"})

    for words in (["compile"], ["create", "--key=k"], ["create", "--key=k"]):
        assert "is above 9000" in desk.run("strategies", *words, "-", who=account.agent, typed=text).stdout

    assert desk.pehra("strategies", "list", who=account.agent).count("BUY 5 INFY") == 1
    for verb, state in (
        ("pause", "paused"),
        ("resume", "armed"),
        ("cancel", "cancelled"),
        ("show", "cancelled"),
    ):
        assert f": {state}." in desk.pehra("strategies", verb, "s1", f"--client={account.id}", who="risk")
