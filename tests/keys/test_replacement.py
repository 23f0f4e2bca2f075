"""Replacing the secret of what the first release stored."""

from typer.testing import CliRunner

from gateway.cli.main import app
from gateway.directory.vault import KEY_FILE, OLD_KEY_FILE, Vault
from gateway.drill.calls import Calls, place
from gateway.drill.scratch import ScratchGateway
from tests.account import Account, eventually
from tests.gate.inside import Inside
from tests.keys.holder import WHY
from tests.rules.desk import denials
from tests.stored import released_data


async def test_a_replaced_secret_opens_nothing_and_the_install_goes_on(tmp_path, http):
    gateway = ScratchGateway(tmp_path)
    await released_data.lay_out(gateway.data_dir)
    old = Vault((gateway.data_dir / KEY_FILE).read_text().strip())
    replacing = ["secrets", "replace", f"--data-dir={gateway.data_dir}"]

    assert [CliRunner().invoke(app, replacing).exit_code for _ in range(2)] == [0, 1]

    async with gateway:
        calls = Calls(http, gateway.facts)

        async def is_resealed():
            state = (await calls.call("admin", "GET", "/v1/sealing-key")).body
            return state == {"edition": 1, "behind": 0, "rotation_due": False}

        await eventually(is_resealed)
        await calls.call("risk", "PATCH", "/v1/clients/DEMO1", WHY | {"pan": "ABCDE1234F"})
        with Inside(gateway, calls).connect() as database:
            sealed = database.execute("SELECT sealed FROM broker_logins").fetchall()
            (pan_hash,) = database.execute("SELECT pan_hash FROM clients WHERE id = 'DEMO1'").fetchone()
        leaked = Calls(http, gateway.facts | {"tokens": released_data.said()["tokens"]})

        assert {old.unseal(each) for (each,) in sealed} == {None}
        assert pan_hash == old.derive("PAN ABCDE1234F").hex()
        assert (await leaked.call("risk", "GET", "/v1/limits")).http == 401
        assert await denials(Account(calls, 1), place(quantity=1)) == []
        assert not (gateway.data_dir / OLD_KEY_FILE).exists()
