"""Journal format 1 and database revision 1, opened by today's gateway."""

import signal
import subprocess
import sys

from typer.testing import CliRunner

from gateway.cli.main import app
from gateway.drill.calls import Calls, place
from tests.account import Account, eventually
from tests.gate.inside import Inside
from tests.rules.desk import denials
from tests.stored import released_data
from tests.stored.story import assert_is_evidence, assert_same_answers

SAID = released_data.said()
_EDIT = """
import sys, chdb
chdb.connect(sys.argv[1]).query(
    "ALTER TABLE pehra_journal UPDATE body = replaceOne(body, 'INFY', 'TCS') "
    f"WHERE kind = 'decision' AND order_id = '{sys.argv[2]}' SETTINGS mutations_sync = 1"
)
"""


async def test_the_releases_tokens_get_the_same_decisions_orders_limits_and_kills(served, http):
    assert len(SAID["answers"]) > 20
    await assert_same_answers(Calls(http, served.facts | {"tokens": SAID["tokens"]}), SAID["answers"])


async def test_the_releases_limit_firm_control_and_kill_still_bind(served, http):
    calls = Calls(http, served.facts | {"tokens": SAID["tokens"]})
    first, second = Account(calls, 1), Account(calls, 2)

    assert await denials(first, place(quantity=20)) == ["ORDER_VALUE_EXCEEDED"]
    assert await denials(first, place(symbol="SAIL", limit_price="99.00")) == ["RESTRICTED_SECURITY"]
    assert await denials(second, place()) == ["KILL_SWITCH"]
    assert await denials(first, place(quantity=1)) == []


async def test_the_releases_records_explain_verify_and_replay(calls):
    await assert_is_evidence(calls, SAID["answers"])


async def test_the_releases_chains_are_closed_so_that_no_forged_end_is_adopted(served, calls):
    def only_the_new_one_is_open():
        with Inside(served, calls).connect() as database:
            rows = database.execute("SELECT ends >= seq FROM checkpoint_writers ORDER BY at_us").fetchall()
        return rows == [(True,), (True,), (None,)]

    assert await eventually(only_the_new_one_is_open)


async def test_a_kill_that_the_release_lifted_raises_no_alert(calls):
    async def engaged():
        return (await calls.call("risk", "GET", "/v1/alerts?topic=kill_engaged")).body["items"]

    (alert,) = await eventually(engaged)

    assert (alert["count"], "DEMO2" in alert["items"][0]) == (1, True)


async def test_an_edit_made_after_a_crash_and_before_any_checkpoint_is_caught(served, calls, tmp_path):
    """It spoils the journal, so it comes last."""

    def audit(*arguments):
        result = CliRunner().invoke(app, ["audit", *map(str, arguments), f"--data-dir={served.data_dir}"])
        return result.exit_code, result.output

    (key,) = audit("public-key")[1].splitlines()
    audit("export", "--out", tmp_path / "before")
    assert (audit("verify")[0], audit("verify", tmp_path / "before", "--public-key", key)[0]) == (0, 0)
    assert "`from`" in audit("verify", "--from", "soon")[1]

    order = await Account(calls, 1).submit(place(quantity=3))
    await served.stop(signal.SIGKILL)
    subprocess.run([sys.executable, "-c", _EDIT, served.data_dir / "journal", order["order_id"]], check=True)
    await served.start()
    audit("export", "--out", tmp_path / "after")

    for code, output in (audit("verify"), audit("verify", tmp_path / "after", "--public-key", key)):
        assert (code, "was altered" in output) == (1, True)
