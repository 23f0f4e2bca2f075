import json
import signal
import stat

import pyotp
from typer.main import get_command

from gateway.cli.main import app
from gateway.staff.files import SETUP_FILE, SIGN_IN_FILE
from gateway.staff.tls import CERTIFICATE_FILE, KEY_FILE
from tests.account import eventually
from tests.gate.inside import journal_rows
from tests.staff.install import PASSWORD, Install
from tests.staff.shell import pehra, run

WHY = ("--reason", "A test.")


def mode_of(file):
    return stat.S_IMODE(file.stat().st_mode)


def is_a_command(words):
    command = get_command(app)
    for word in words.split()[1:]:
        if hasattr(command, "commands") and (command := command.commands.get(word)) is None:
            return False
    return not hasattr(command, "commands")


async def test_one_person_takes_an_empty_folder_over_tls_through_set_up_a_lock_out_and_recovery(
    tmp_path, monkeypatch
):
    async with Install(tmp_path, {"tls_self_signed": True}, with_broker=False) as install:
        await sees_what_is_missing(install)
        seed = sets_up_at_the_prompts(install, monkeypatch)
        does_the_desks_work(install)
        signs_out_and_in_from_elsewhere(install, seed, tmp_path)
        is_recovered_from_the_host(install)
        await install.gateway.stop(signal.SIGKILL)

        assert "No gateway is running" in run(install, "sign-in", "owner").output
    records = [json.loads(row["body"]) for row in journal_rows(install.gateway)]
    assert [each["data"]["single_user"] for each in records if each["kind"] == "set_up"] == [True]
    assert [each["data"]["reason"] for each in records if each["kind"] == "admin_recovered"] == ["A test."]


async def sees_what_is_missing(install):
    status, log = run(install, "status", "--json"), install.gateway.log_file
    commands = [each["command"] for each in json.loads(status.stdout)["readiness"]["missing"]]

    assert (status.exit_code, commands[0]) == (3, "pehra setup NAME")
    assert [each for each in commands if not is_a_command(each)] == []
    assert [mode_of(install.data_dir / name) for name in (SETUP_FILE, KEY_FILE)] == [0o600, 0o600]
    await eventually(lambda: all(each in log.read_text() for each in (SETUP_FILE, *commands)))
    assert "pehra_setup" not in log.read_text()
    assert "[token removed]" not in log.read_text()
    assert "pehra sign-in" in run(install, "people", "list").output


def sets_up_at_the_prompts(install, monkeypatch):
    seed = pyotp.random_base32()
    typed = ["short", "short", PASSWORD, PASSWORD, "wrong", pyotp.TOTP(seed).now()]
    with monkeypatch.context() as patched:
        patched.setattr(pyotp, "random_base32", lambda: seed)
        result = run(install, "setup", "owner", "--single-user", typed="\n".join(typed) + "\n")

    assert (result.exit_code, seed in result.stderr, PASSWORD in result.output) == (0, True, False), (
        result.output
    )
    return seed


def does_the_desks_work(install):
    assert pehra(install, "whoami")["roles"] == ["admin", "risk", "compliance", "trader"]
    assert mode_of(install.data_dir / SIGN_IN_FILE) == 0o600
    assert run(install, "limits", "set", "--firm", "exposure=1 lakh", *WHY).exit_code == 0
    assert pehra(install, "people", "invite", "viewer1", "viewer", *WHY)["status"] == "invited"
    assert "last admin" in run(install, "people", "roles", "owner", "risk", *WHY).output


def signs_out_and_in_from_elsewhere(install, seed, home):
    pehra(install, "sign-out")
    assert run(install, "whoami").exit_code == 1

    elsewhere = {"PEHRA_URL": install.facts["url"], "XDG_STATE_HOME": str(home)}
    assert "is not trusted" in run(install, "whoami", environment=elsewhere).output
    elsewhere["SSL_CERT_FILE"] = str(install.data_dir / CERTIFICATE_FILE)
    install.sql("UPDATE people SET totp_step = 0")
    pehra(install, "sign-in", "owner", environment=elsewhere, password=PASSWORD, code=pyotp.TOTP(seed).now())
    assert pehra(install, "whoami", environment=elsewhere)["name"] == "owner"
    assert run(install, "whoami").exit_code == 1


def is_recovered_from_the_host(install):
    install.sql("INSERT INTO sign_in_tries VALUES ('any', 99, 9000000000000)")
    invitation = pehra(install, "people", "recover", "owner", *WHY)["invitation"]

    assert (
        pehra(install, "people", "accept", invitation=invitation, password="a phrase to keep")["name"]
        == "owner"
    )
    assert install.sql("SELECT * FROM sign_in_tries") == []
