import json
import select
import shutil
import socket
import stat
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine, inspect

import gateway.wiring  # noqa: F401 - Each subject declares its own tables.
from gateway.demo.story import KILL_REASON
from gateway.directory.tables import metadata
from gateway.drill.calls import Calls, place
from gateway.drill.scratch import ScratchGateway, scratch_environment
from gateway.services import stores
from gateway.services.folder import DataFolder
from gateway.services.programs import ensure_programs
from gateway.services.supervisor import Supervisor
from gateway.settings import read_settings
from tests.account import eventually
from tests.docs.pages import ALL_TEXT
from tests.forked import Forked
from tests.gate.inside import postgres_url

SETTINGS = {"demo_clients": 2, "policy_engine": "server"}


@contextmanager
def running(data_dir, *words, port=0, spawn=Forked, **settings):
    """The command, with all its output in a file beside the data folder."""
    command = [sys.executable, "-P", "-m", "gateway.cli", *words, f"--data-dir={data_dir}", f"--port={port}"]
    output = data_dir.with_name("output")
    with output.open("wb") as file:
        process = spawn(command, env=scratch_environment(settings), stdout=file, stderr=file)
    try:
        yield process, output.read_text
    finally:
        process.terminate()
        process.wait(30)


def refusal(data_dir, *words, **settings):
    with running(data_dir, *words, **settings) as (process, output):
        assert process.wait(60) == 1
    assert "Traceback" not in output()
    return output()


def token(*words, environment=None):
    command = [sys.executable, "-P", "-m", "gateway.cli", "token", *words]
    ended = subprocess.run(
        command, env=environment or scratch_environment({}), capture_output=True, text=True, check=False
    )
    return ended.returncode, ended.stdout.strip()


async def listening(output):
    """The log's line that gives the address."""
    lines = await eventually(lambda: [each for each in output().splitlines() if '"listening"' in each], 60)
    return json.loads(lines[0])


def still_running(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


@pytest.fixture
def silent_port():
    """Takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


@pytest.fixture
def no_broker(silent_port):
    """So that a gateway that is not a demo cannot reach a real broker, whatever goes wrong."""
    return {"kite_url": f"http://127.0.0.1:{silent_port}", "kite_stream_url": f"ws://127.0.0.1:{silent_port}"}


async def test_the_demos_file_is_private_and_has_the_promised_shape(served, calls):
    facts = served.facts

    assert stat.S_IMODE((served.data_dir / "demo.json").stat().st_mode) == 0o600
    assert set(facts) == {"url", "broker_url", "tokens", "clients", "kite", "pids"}
    assert set(facts["kite"]) >= {"api_key", "access_token"}
    assert set(facts["tokens"]) == {
        "agent",
        "agent2",
        "trader",
        "trader2",
        "viewer",
        "compliance",
        "risk",
        "risk2",
        "admin",
    }
    assert facts["clients"] == {"agent": "DEMO1", "agent2": "DEMO2"}
    assert set(facts["pids"]) == {"gateway", "broker", "redis", "postgres", "opa"}
    assert set(facts["pids"].values()) == {served.process.pid} | {
        child.pid for child in psutil.Process(served.process.pid).children()
    }
    assert await calls.sim("ledger") == []


def test_the_data_folder_holds_only_what_is_documented(served):
    assert [path.name for path in served.data_dir.iterdir() if f"`{path.name}" not in ALL_TEXT] == []


def test_the_migrations_make_the_declared_tables(served):
    engine = create_engine(postgres_url(served))
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        found = inspect(connection)
        for name, table in metadata.tables.items():
            assert found.get_pk_constraint(name)["constrained_columns"] == table.primary_key.columns.keys()
            checks = {each.name for each in table.constraints if hasattr(each, "sqltext")}
            assert {each["name"] for each in found.get_check_constraints(name)} == checks
    engine.dispose()


async def test_a_folder_in_use_is_refused_and_its_gateway_is_unharmed(served, calls):
    assert f"in use by another gateway (pid {served.process.pid})" in refusal(served.data_dir, "up", "--demo")
    assert served.facts == calls.facts
    assert (await calls.order(place())).http == 201


def test_a_port_in_use_is_refused(tmp_path, silent_port):
    assert f"Cannot listen on 127.0.0.1:{silent_port}" in refusal(
        tmp_path / "d", "up", "--demo", port=silent_port
    )


def test_a_demo_refuses_any_broker_but_the_simulated_one(served, tmp_path, no_broker):
    assert "cannot use a real broker" in refusal(tmp_path / "d", "up", "--demo", **no_broker)
    assert "simulated broker" in refusal(tmp_path / "d", "up", "--demo", demo_broker_url=served.facts["url"])


def test_a_public_address_is_refused_for_a_demo_and_without_tls(tmp_path, no_broker):
    assert "needs TLS" in refusal(tmp_path / "d", "up", "--host=0.0.0.0", **no_broker)
    assert "A demo's tokens" in refusal(
        tmp_path / "d", "up", "--demo", "--host=0.0.0.0", tls_self_signed=True
    )


def test_a_folder_that_clickhouse_would_misread_is_refused(tmp_path):
    assert "Choose another --data-dir" in refusal(tmp_path / "run{1,2}", "up", "--demo")


@pytest.mark.parametrize("name", ["postgres_url", "redis_url", "clickhouse_url", "opa_url"])
@pytest.mark.slow
def test_a_bad_address_is_named_and_its_password_is_not_shown(tmp_path, name):
    output = refusal(tmp_path / "d", "up", "--demo", **{name: "wrong://user:hunter2@127.0.0.1:x/"})

    assert name.upper() in output.replace(" ", "_")
    assert "hunter2" not in output


async def test_without_demo_it_serves_but_is_not_ready_and_its_data_is_no_demos(tmp_path, http, no_broker):
    with running(tmp_path / "d", "up", **no_broker) as (process, output):
        reply = await Calls(http, await listening(output)).call(None, "GET", "/readyz")
        assert (reply.http, reply.body["ready"]) == (503, False)
        assert reply.body["parts"]["set-up"] == "there are no clients, no instruments"
        assert not (tmp_path / "d" / "demo.json").exists()

    assert process.returncode == 0
    assert token("risk", f"--data-dir={tmp_path / 'd'}") == (1, "")
    assert "is not a demo's" in refusal(tmp_path / "d", "up", "--demo")


async def test_sigterm_leaves_nothing_and_a_demos_data_stays_a_demos(tmp_path, no_broker):
    async with ScratchGateway(tmp_path) as gateway:
        family = psutil.Process(gateway.process.pid).children(recursive=True)
        sockets = Path((gateway.data_dir / "sockets.path").read_text())
        assert "opa" not in gateway.facts["pids"]

    assert (gateway.process.returncode, still_running(family)) == (0, [])
    assert (sockets.exists(), (gateway.data_dir / "demo.json").exists()) == (False, False)
    assert "is a demo's" in refusal(gateway.data_dir, "up", **no_broker)


async def test_a_second_gateway_on_one_database_needs_the_same_redis(tmp_path):
    with DataFolder(tmp_path / "shared") as folder:
        async with Supervisor(folder, lambda: None) as supervisor:
            await supervisor.start(stores.postgres(ensure_programs(read_settings().cache_dir), folder))
            shared = {"postgres_url": stores.postgres_url(folder), "secret_key": "k" * 32}
            async with ScratchGateway(tmp_path / "first", shared) as first:
                its_redis = stores.redis_url(
                    SimpleNamespace(sockets=Path((first.data_dir / "sockets.path").read_text()))
                )

                for redis in ({}, {"redis_url": its_redis}):
                    assert "do not share a Redis" in refusal(
                        tmp_path / "d", "up", "--demo", **shared, **redis
                    )
                assert first.process.poll() is None


@pytest.mark.slow
async def test_a_demo_has_a_default_folder_of_its_own_where_commands_find_it(tmp_path):
    environment = scratch_environment({"cache_dir": read_settings().cache_dir})
    environment |= {"HOME": str(tmp_path), "XDG_DATA_HOME": str(tmp_path)}
    command = [sys.executable, "-P", "-m", "gateway.cli", "up", "--demo", "--port=0"]

    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as process:
        try:
            (file,) = await eventually(lambda: list(tmp_path.glob("pehra*/demo.json")), 60)
            assert (file.parent.name, file.parent.with_name("pehra").exists()) == ("pehra-demo", False)
            assert token("agent", environment=environment) == (
                0,
                json.loads(file.read_text())["tokens"]["agent"],
            )
        finally:
            process.terminate()


@pytest.mark.slow
async def test_a_demo_whose_journal_was_emptied_still_gives_the_token_that_accepts_the_loss(tmp_path, http):
    async with ScratchGateway(tmp_path) as gateway:
        assert (await Calls(http, gateway.facts).order(place())).http == 201
    shutil.rmtree(gateway.data_dir / "journal")

    with running(gateway.data_dir, "up", "--demo") as (_, output):
        facts = await listening(output)
        calls = Calls(http, facts | {"tokens": {"risk": token("risk", f"--data-dir={gateway.data_dir}")[1]}})

        async def is_lost():
            return "emptied" in (await calls.call(None, "GET", "/readyz")).body["parts"]["journal"]

        await eventually(is_lost)
        assert not (gateway.data_dir / "demo.json").exists()
        assert (
            await calls.call("risk", "POST", "/v1/journal/accepted-loss", {"reason": "A test."})
        ).http == 200
        await eventually((gateway.data_dir / "demo.json").exists, 60)


@pytest.mark.slow
async def test_sigterm_ends_a_start_up_at_any_stage(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as store:
        url = f"http://127.0.0.1:{store.getsockname()[1]}"
        for is_waiting_for_store in (False, True):
            with running(tmp_path / "d", "up", "--demo", spawn=subprocess.Popen, clickhouse_url=url) as (
                process,
                output,
            ):
                await eventually(psutil.Process(process.pid).children, 60)
                if is_waiting_for_store:
                    await eventually(lambda: select.select([store], [], [], 0)[0], 60)
                family = psutil.Process(process.pid).children(recursive=True)
                process.terminate()

                assert (process.wait(15), still_running(family)) == (0, []), output()


async def test_the_story_is_told_and_told_again_after_an_interrupted_one(tmp_path, http):
    for is_first in (True, False):
        with running(tmp_path / "d", "demo", spawn=subprocess.Popen if is_first else Forked) as (
            process,
            output,
        ):
            await eventually(lambda: "Tokens are in" in output(), 60)
            for words in ("submitted as", "ORDER_VALUE_EXCEEDED", "FNO_BAN", "RATE_EXCEEDED", "sent 1000"):
                assert words in output()
            assert output().count("KILL_SWITCH") == 1
            calls = Calls(http, json.loads((tmp_path / "d" / "demo.json").read_text()))
            assert (await calls.order(place())).http == 201
            if is_first:
                left_behind = {"scope": "client", "target": "DEMO1", "reason": KILL_REASON}
                assert (await calls.call("risk", "POST", "/v1/kill-switches", left_behind)).http == 201
        assert process.returncode == 0
