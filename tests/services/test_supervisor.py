import asyncio
import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from gateway.errors import CannotStart
from gateway.services import child, logfile
from gateway.services import supervisor as supervisor_module
from gateway.services.folder import DataFolder
from gateway.services.supervisor import Service, Supervisor, accepts_connections, free_port
from tests.freezing import freeze
from tests.services.stack import family_of, survivors, until


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(supervisor_module, "RESTART_DELAY_S", 0.05)
    with DataFolder(tmp_path) as entered:
        yield entered


def listener(prelude="pass", **options):
    port = free_port()
    code = f"{prelude}\nimport socket, time\ns = socket.create_server(('127.0.0.1', {port}))\ntime.sleep(60)"
    return Service("listener", (sys.executable, "-c", code), accepts_connections(port), **options)


async def test_a_killed_child_is_restarted_and_the_change_announced(folder):
    announced = []
    service = listener()
    async with Supervisor(folder, lambda: announced.append(supervisor.pids)) as supervisor:
        await supervisor.start(service)
        before = supervisor.pids

        os.kill(before["listener"], signal.SIGKILL)
        await until(lambda: announced)

        assert announced == [supervisor.pids] != [before]


async def test_a_child_that_keeps_failing_is_retried_ever_more_slowly(folder):
    broken = folder.path / "broken"
    times = []
    async with Supervisor(folder, lambda: times.append(asyncio.get_running_loop().time())) as supervisor:
        await supervisor.start(listener(f"import os; assert not os.path.exists({str(broken)!r})"))
        broken.touch()

        os.kill(supervisor.pids["listener"], signal.SIGKILL)
        await until(lambda: len(times) >= 5)

    assert times[4] - times[3] >= 0.05 * 2**4


async def test_a_frozen_child_is_left_alone_until_the_exit(folder):
    async with Supervisor(folder) as supervisor:
        await supervisor.start(listener())
        [process] = family_of(supervisor.pids.values())

        freeze(process.pid)
        await asyncio.sleep(0.4)

        assert supervisor.pids == {"listener": process.pid}
        assert process.status() == psutil.STATUS_STOPPED
    assert not process.is_running()


async def test_a_child_that_ignores_its_stop_signal_is_killed(folder, monkeypatch):
    monkeypatch.setattr(child, "STOP_TIMEOUT_S", 0.1)
    async with Supervisor(folder) as supervisor:
        await supervisor.start(listener("import signal; signal.signal(signal.SIGTERM, signal.SIG_IGN)"))
        [process] = family_of(supervisor.pids.values())

    assert not process.is_running()


async def test_a_child_has_its_own_session_and_none_of_the_secrets(folder, monkeypatch):
    monkeypatch.setenv("PEHRA_TOKEN", "secret")
    async with Supervisor(folder) as supervisor:
        await supervisor.start(listener("import gateway"))
        pid = supervisor.pids["listener"]

        assert os.getsid(pid) == pid
        assert "PEHRA_TOKEN" not in psutil.Process(pid).environ()


async def test_a_failed_start_quotes_the_log_and_stops_the_other_starts(folder):
    slow = Service("slow", ("sleep", "60"), listener().is_ready)
    async with Supervisor(folder) as supervisor:
        starting = asyncio.create_task(supervisor.start(slow))
        with pytest.raises(CannotStart, match="the disk is on fire"):
            await supervisor.start(listener("raise SystemExit('the disk is on fire')"))
        family = family_of([supervisor.pids["slow"]])

    assert survivors(family) == []
    await until(starting.done)


async def test_a_child_that_never_gets_ready_fails_the_start(folder):
    async with Supervisor(folder) as supervisor:
        with pytest.raises(CannotStart, match="not ready within"):
            await supervisor.start(listener("import time; time.sleep(60)", ready_timeout_s=0.1))


async def test_a_large_log_is_rotated_under_a_running_child(folder, monkeypatch):
    monkeypatch.setattr(logfile, "LOG_BYTES_MAX", 1000)
    async with Supervisor(folder) as supervisor:
        await supervisor.start(listener("print('x' * 2000, flush=True)"))

        await until(lambda: (folder.logs / "listener.log").stat().st_size < 1000)


async def test_a_stranger_holding_a_recorded_pid_is_left_alone(folder):
    async with Supervisor(folder) as supervisor:
        await supervisor.start(listener())
    roster = json.loads((folder.path / "children.json").read_text())
    stranger = subprocess.Popen(["sleep", "60"], start_new_session=True)
    roster[folder.identity]["listener"][0] = stranger.pid
    folder.write_private("children.json", json.dumps(roster))

    async with Supervisor(folder):
        outcome = stranger.poll()
    stranger.kill()
    stranger.wait(10)

    assert outcome is None
