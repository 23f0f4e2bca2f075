"""The commands, on the default stores, with the journal's folder opened while the gateway is down."""

import signal
import subprocess
import sys

from typer.testing import CliRunner

from gateway.cli.main import app
from gateway.drill.calls import place

_EDIT = """
import sys, chdb
chdb.connect(sys.argv[1]).query(
    "ALTER TABLE pehra_journal UPDATE body = replaceOne(body, 'INFY', 'TCS') "
    f"WHERE kind = 'decision' AND order_id = '{sys.argv[2]}' SETTINGS mutations_sync = 1"
)
"""


async def test_an_edit_made_after_a_crash_and_before_any_checkpoint_is_caught(served, account, tmp_path):
    def audit(*arguments):
        result = CliRunner().invoke(app, ["audit", *map(str, arguments), f"--data-dir={served.data_dir}"])
        return result.exit_code, result.output

    await account.submit(place())
    (key,) = audit("public-key")[1].splitlines()
    audit("export", "--out", tmp_path / "before")
    assert (audit("verify")[0], audit("verify", tmp_path / "before", "--public-key", key)[0]) == (0, 0)
    assert "`from`" in audit("verify", "--from", "soon")[1]

    order = await account.submit(place(quantity=3))
    await served.stop(signal.SIGKILL)
    subprocess.run([sys.executable, "-c", _EDIT, served.data_dir / "journal", order["order_id"]], check=True)
    await served.start()
    audit("export", "--out", tmp_path / "after")

    for code, output in (audit("verify"), audit("verify", tmp_path / "after", "--public-key", key)):
        assert (code, "was altered" in output) == (1, True)
