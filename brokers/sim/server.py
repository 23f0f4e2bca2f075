"""Puts the parts together and serves them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from pathlib import Path

from aiohttp import web

from brokers.sim.config import read_config
from brokers.sim.control import Control
from brokers.sim.engine import Engine
from brokers.sim.faults import Faults
from brokers.sim.kite.pushes import Pushes
from brokers.sim.kite.reads import Reads
from brokers.sim.kite.writes import Writes
from brokers.sim.log import Log

# The control routes ask for no credentials, so the broker must never face a network.
HOST = "127.0.0.1"


@asynccontextmanager
async def serving(directory: Path, port: int) -> AsyncIterator[str]:
    """Run the broker for the length of the block, and give its address."""
    config = read_config(directory)
    with closing(Log(directory / "log.jsonl")) as log:
        engine, faults = Engine(config, log), Faults()
        app = web.Application()
        for part in (Writes, Reads, Pushes, Control):
            app.add_routes(part(engine, faults).routes())
        # Replies that hang on purpose must not delay the exit, and 500 quote keys need a long first line.
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05, max_line_size=65_536)
        await runner.setup()
        try:
            await web.TCPSite(runner, HOST, port, backlog=1024).start()
            yield f"http://{HOST}:{runner.addresses[0][1]}"
        finally:
            await runner.cleanup()
