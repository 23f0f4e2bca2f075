"""The broker as its own process: stopped, killed and started again."""

import ast
import asyncio
import signal
import socket
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path
from urllib.parse import urlencode

import aiohttp
import pytest

import brokers.sim
from brokers.sim.log import LogUnusable
from brokers.sim.server import serving
from tests.freezing import frozen
from tests.sim.client import FUTURE, RESTING_BUY, SimClient, write_config

READS = ("/orders", "/trades", "/portfolio/positions", "/portfolio/holdings", "/sim/ledger", "/sim/orders")


@asynccontextmanager
async def running(directory):
    write_config(directory)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "brokers.sim", "--dir", directory, "--port", str(port)]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        try:
            async with aiohttp.ClientSession(f"http://127.0.0.1:{port}") as http:
                while not await is_up(SimClient(http)):
                    assert process.poll() is None, process.stderr.read()
                    await asyncio.sleep(0.02)
                yield SimClient(http), process, port
        finally:
            process.kill()


async def is_up(sim):
    try:
        return (await sim.request("GET", "/sim")).json == {"simulated_broker": True}
    except aiohttp.ClientConnectionError:
        return False


async def everything(sim):
    return [(await sim.request("GET", path)).json for path in READS]


async def test_all_state_survives_a_kill_and_a_torn_last_line(tmp_path):
    async with running(tmp_path) as (sim, _, _):
        token = (await sim.control("sessions", client="DEMO1"))["access_token"]
        sim = sim.as_client("DEMO1", token)
        await sim.place(**FUTURE)
        await sim.place(price="1500", product="CNC")
        await sim.control("next-day")
        await sim.move_quote("1498")
        resting = await sim.place()
        await sim.control("fills", order_id=resting, quantity=3)
        before = await everything(sim)
    with (tmp_path / "log.jsonl").open("ab") as log:
        log.write(b'[["Order","26')

    async with running(tmp_path) as (sim, _, _):
        sim = sim.as_client("DEMO1", token)
        assert await everything(sim) == before
        await sim.move_quote("1495")
        await sim.control("faults", next_write="late_reject")
        doomed = await sim.place()

    async with running(tmp_path) as (sim, _, _):
        sim = sim.as_client("DEMO1", token)
        assert await sim.status(resting) == "COMPLETE"
        assert await sim.reaches(doomed, "REJECTED")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
async def test_a_signal_ends_it_cleanly_whatever_is_waiting(tmp_path, number):
    async with running(tmp_path) as (sim, process, _), sim.socket():
        await sim.control("faults", next_write="drop_reply")
        await asyncio.gather(sim.try_place(), return_exceptions=True)
        await sim.control("faults", next_write="hang")
        hung = asyncio.gather(sim.try_place(), return_exceptions=True)
        await asyncio.sleep(0.05)

        process.send_signal(number)

        assert process.wait(3) == 0
        assert process.stderr.read() == b""
        await hung


async def test_a_write_counts_even_if_its_sender_has_gone(tmp_path):
    async with running(tmp_path) as (sim, process, port):
        body = urlencode(RESTING_BUY)
        head = f"Host: sim\r\nAuthorization: token DEMO1:{sim.token}\r\nContent-Length: {len(body)}"
        with frozen(process.pid), socket.create_connection(("127.0.0.1", port)) as connection:
            connection.sendall(f"POST /orders/regular HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())
        await asyncio.sleep(0.3)

        assert len(await sim.truth("ledger")) == len(await sim.truth("orders")) == 1


async def test_two_brokers_cannot_share_a_folder(sim, tmp_path):
    with pytest.raises(LogUnusable, match="another simulated broker"):
        await serving(tmp_path, 0).__aenter__()


async def test_damage_before_the_last_line_stops_the_start(tmp_path):
    write_config(tmp_path)
    (tmp_path / "log.jsonl").write_bytes(b"[oops\n[]\n")

    with pytest.raises(LogUnusable, match="line 1"):
        await serving(tmp_path, 0).__aenter__()


def test_it_imports_nothing_from_the_code_that_it_judges():
    imported = set()
    for path in Path(brokers.sim.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                imported.add("." * node.level + (node.module or ""))
            elif isinstance(node, ast.Import):
                imported.update(alias.name for alias in node.names)

    outside = {name.partition(".")[0] for name in imported if not name.startswith("brokers.sim")}
    assert outside - sys.stdlib_module_names == {"aiohttp", "msgspec", "uvloop"}


def test_no_adaptor_imports_it():
    root = Path(brokers.__file__).parent
    adaptors = [
        path for path in root.rglob("*.py") if path.relative_to(root).parts[0] not in ("sim", "contract")
    ]

    assert adaptors
    assert [path for path in adaptors if "brokers.sim" in path.read_text()] == []
