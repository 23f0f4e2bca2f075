"""What the benchmarks share: a scratch folder, a simulated broker that outlives gateways, and the report."""

import argparse
import json
import secrets
import sys
import tempfile
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import aiohttp
import psutil
import structlog
import uvloop

from brokers.http import open_session
from gateway.demo.stage import broker_config
from gateway.directory.vault import Vault
from gateway.drill.scratch import ScratchGateway
from gateway.services.folder import DataFolder
from gateway.services.supervisor import Service, Supervisor, accepts_connections, free_port

Figures = dict[str, object]


@dataclass(frozen=True)
class Bench:
    folder: Path
    session: aiohttp.ClientSession
    supervisor: Supervisor
    secret: str
    broker_url: str
    # From the command line, for a benchmark that lets it vary.
    clients: int

    def gateway(self, clients: int, name: str = "gateway") -> ScratchGateway:
        """With default settings."""
        settings = {"demo_clients": clients, "demo_broker_url": self.broker_url, "secret_key": self.secret}
        return ScratchGateway(self.folder / name, settings)

    async def start_module(self, name: str, port: int, *arguments: str) -> None:
        argv = (sys.executable, "-m", *arguments)
        environment = {"PYTHONPATH": str(Path(__file__).parents[1])}
        await self.supervisor.start(Service(name, argv, accepts_connections(port), environment=environment))

    async def ledger_entries(self, since: int) -> int:
        async with self.session.get(f"{self.broker_url}/sim/ledger?since={since}") as reply:
            return (await reply.read()).count(b'"fields":')


@asynccontextmanager
async def open_bench(clients: int) -> AsyncIterator[Bench]:
    with (
        tempfile.TemporaryDirectory(prefix="pehra-bench-") as name,
        DataFolder(Path(name) / "broker") as folder,
    ):
        async with Supervisor(folder) as supervisor, open_session(120) as session:
            secret, port = secrets.token_urlsafe(32), free_port()
            bench = Bench(Path(name), session, supervisor, secret, f"http://127.0.0.1:{port}", clients)
            folder.write_private("config.json", broker_config(Vault(secret)))
            await bench.start_module(
                "broker", port, "brokers.sim", "--dir", str(folder.path), "--port", str(port)
            )
            yield bench


def resident_mb(*pids: int) -> int:
    """With all their children. Shared pages count once for each process, so this errs high."""
    total = 0
    for parent in map(psutil.Process, pids):
        for process in (parent, *parent.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += process.memory_info().rss
    return total // 1_000_000


def run(
    description: str | None,
    measure: Callable[[Bench, bool], Coroutine[None, None, Mapping[str, object]]],
    clients: int = 0,
) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="a shorter, noisier run")
    parser.add_argument("--json", action="store_true", help="print the figures as one line of JSON")
    if clients:
        parser.add_argument(
            "--clients", type=int, default=clients, help=f"how many accounts trade: {clients}"
        )
    options = parser.parse_args()
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())

    async def on_bench() -> Mapping[str, object]:
        async with open_bench(getattr(options, "clients", 0)) as bench:
            return await measure(bench, options.quick)

    figures = uvloop.run(on_bench())
    if options.json:
        print(json.dumps(figures))
        return
    for name, value in figures.items():
        print(line_of(name, value))


def line_of(name: str, value: object) -> str:
    shown = ", ".join(f"{key} {each}" for key, each in value.items()) if isinstance(value, dict) else value
    return f"{name:<32}{shown if shown != '' else 'none'}"
