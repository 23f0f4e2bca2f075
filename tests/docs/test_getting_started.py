"""Types the commands of docs/getting-started.md. Only the port and the ID that a person would copy are changed."""

import asyncio
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import httpx
import pyotp
import pytest
from mcp import Client, StdioServerParameters

from gateway.demo.practice import keep_kinds_apart
from gateway.drill.calls import place
from gateway.drill.scratch import scratch_environment
from gateway.errors import CannotStart
from gateway.services.folder import DataFolder
from gateway.services.programs import default_cache_dir
from tests.account import eventually
from tests.docs.pages import PAGES
from tests.gate.inside import Inside
from tests.staff.install import PASSWORD
from tests.staff.shell import run

SEED = "JBSWY3DPEHPK3PXPAB2C4D5E6F7GHIJK"
WAITING = 4


def commands_for(reader):
    blocks = PAGES["docs/getting-started.md"].blocks
    assert {block.label for block in blocks} == {"alone", "firm"}
    return [command for block in blocks if block.label == reader for command in block.commands]


class Terminal:
    def __init__(self, home):
        self.environment = scratch_environment({"port": 0}) | {"HOME": str(home)}
        self.environment.setdefault("PEHRA_CACHE_DIR", str(default_cache_dir()))
        self.errors, self.gateway, self.printed, self.invitations = home / "errors", None, "", []

    async def enter(self, line):
        words = shlex.split(line, comments=True)
        if words[0] == "export":
            name, value = words[1].split("=")
            self.environment[name] = value.replace("~", self.environment["HOME"])
        elif words[-1] == "&":
            await self._start(words[1:-1])
        elif words[0] == "pehra":
            self._pehra(words[1:])
        else:
            line = line.replace("http://127.0.0.1:8400", self.url)
            how = {"env": self.environment, "capture_output": True, "text": True, "check": True}
            self.printed = (await asyncio.to_thread(subprocess.run, ["sh", "-c", line], **how)).stdout

    async def order_through_mcp(self):
        """With the settings that `pehra init` printed, as an agent's host would use them."""
        server = self.mcp["mcpServers"]["pehra-paper"]
        async with Client(StdioServerParameters(**server)) as agent:
            return (await agent.call_tool("place_order", place(quantity=3)["args"])).structured_content

    def missing(self):
        status = json.loads(run(self.install, "status", "--json").stdout)
        return [each["what"].split(":")[0] for each in status["readiness"]["missing"]]

    @property
    def install(self):
        return SimpleNamespace(data_dir=Path(self.environment["PEHRA_DATA_DIR"]))

    async def _start(self, words):
        with self.errors.open("w") as errors:
            command = [sys.executable, "-P", "-m", "gateway.cli", *words]
            self.gateway = subprocess.Popen(command, env=self.environment, stderr=errors)
        await eventually(lambda: "Serving at" in self.errors.read_text() or self.gateway.poll(), 120)
        assert self.gateway.poll() is None, self.errors.read_text()
        self.url = re.search(r"Serving at (\S+)\.", self.errors.read_text())[1]
        self.first_missing = self.missing()

    def _pehra(self, words):
        typed = [self.invitations.pop(0)] if "accept" in words else ["paper"] if "init" in words else []
        typed += [PASSWORD, PASSWORD, pyotp.TOTP(SEED).now(), "y", ""]
        words = [self.sign_off if word == "ID" else word for word in words]
        result = run(self.install, *words, typed="\n".join(typed))
        assert result.exit_code in (0, WAITING), (words, result.output)
        if "init" in words:
            self.mcp = json.loads(re.search(r"^{.*^}", result.stdout, re.MULTILINE | re.DOTALL)[0])
        self.invitations += re.findall(r"pehra_invitation_\S+", result.stdout)
        if result.exit_code == WAITING:
            self.sign_off = re.search(r"approve (\S+)", result.stdout)[1]


@pytest.fixture
async def terminal(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pyotp, "random_base32", lambda: SEED)
    terminal = Terminal(tmp_path)
    yield terminal
    if terminal.gateway:
        terminal.gateway.terminate()
        await asyncio.to_thread(terminal.gateway.wait)


@pytest.mark.parametrize("reader", ["alone", "firm"])
async def test_the_page_leads_from_an_empty_folder_to_a_first_order(reader, terminal, tmp_path):
    for line in commands_for(reader):
        await terminal.enter(line)

    # curl also prints the answers that it retried, from the gateway's first second.
    answer = json.loads(terminal.printed[terminal.printed.rindex('{"status"') :])
    assert (answer["status"], terminal.missing()) == ("submitted", []), answer
    assert answer["tag"] in next(tmp_path.glob("*/broker/log.jsonl")).read_text()
    assert "PAPER TRADING" in terminal.errors.read_text()
    with Inside(terminal.install, None).connect() as database:
        assert "$argon2id$v=19$m=47104,t=2,p=1$" in str(database.execute("SELECT * FROM people").fetchall())
    if reader == "firm":
        assert {"an admin", "two people with the risk role", "limits", "an account's owner"} < {
            *terminal.first_missing
        }
        assert terminal.sign_off
    else:
        await init_again_loses_nothing_and_the_agent_trades(terminal, tmp_path / "pehra-paper")
        await a_night_ends_the_orders_and_starts_the_limits_afresh(terminal, tmp_path / "pehra-paper")


async def init_again_loses_nothing_and_the_agent_trades(terminal, folder):
    kept = {name: (folder / name).read_text() for name in ("init.json", "agent.key", "agent.token")}
    await terminal.enter("pehra limits set --firm order_value=20000 --reason Tighter")
    await terminal.enter("pehra init")
    for_real = run(terminal.install, "init", "--broker", "kite", "--client", "PAPER")

    assert {name: (folder / name).read_text() for name in kept} == kept
    assert (for_real.exit_code, "20,000" in run(terminal.install, "limits", "show", "PAPER").stdout) == (
        1,
        True,
    )

    # As if it had been stopped between the key's issue and the saving of its secret.
    (folder / "init.json").write_text(json.dumps(json.loads(kept["init.json"]) | {"key_id": ""}))
    for name in ("agent.key", "agent.token"):
        (folder / name).unlink()
    await terminal.enter("pehra init")

    assert (folder / "init.json").read_text() == kept["init.json"]
    assert (await terminal.order_through_mcp())["status"] == "submitted"


async def a_night_ends_the_orders_and_starts_the_limits_afresh(terminal, folder):
    agent = {"Authorization": f"Bearer {(folder / 'agent.token').read_text().strip()}"}
    async with httpx.AsyncClient(base_url=terminal.url, headers=agent) as http:

        async def order(key, **terms):
            return (
                await http.post("/v1/orders", json=place(**terms), headers={"Idempotency-Key": key})
            ).json()

        async def is_tuesday():
            return (await http.get("/v1/positions")).json().get("day") == "2027-01-05"

        resting = await order("rests", quantity=2)
        await order("fills", quantity=4, limit_price="1500.00", product="CNC")
        with Inside(SimpleNamespace(data_dir=folder), None).connect() as database:
            database.execute("UPDATE demo_clock SET day_starts_ms = day_starts_ms - 86400000")
        await eventually(is_tuesday, 30)
        lines = (await http.get("/v1/positions")).json()["items"]

        assert [(each["product"], each["holding_quantity"]) for each in lines] == [("CNC", 4)]
        assert (await http.get(f"/v1/orders/{resting['order_id']}")).json()["state"] == "cancelled"
        sale = await order("sells", side="SELL", quantity=4, limit_price="1500.00", product="CNC")
        assert sale["status"] == "submitted", sale


@pytest.mark.parametrize("option", ["--segments=stocks", "--agent-address=me", "--limit=nosuch=1"])
def test_init_names_a_wrong_option_before_it_starts_anything(option, tmp_path):
    result = run(SimpleNamespace(data_dir=tmp_path / "new"), "init", "--broker=paper", option)

    assert (result.exit_code, option.partition("=")[0] in result.output) == (1, True)
    assert not (tmp_path / "new").exists()


def test_a_practice_folder_and_any_other_are_kept_apart(tmp_path):
    with DataFolder(tmp_path / "practice") as practice, DataFolder(tmp_path / "other") as other:
        keep_kinds_apart(practice, practice=True)
        (other.path / "spool").mkdir()

        with pytest.raises(CannotStart, match="is for `pehra practice`"):
            keep_kinds_apart(practice, practice=False)
        with pytest.raises(CannotStart, match="another install"):
            keep_kinds_apart(other, practice=True)
