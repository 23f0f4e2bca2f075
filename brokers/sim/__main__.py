"""`python -m brokers.sim --dir DIR --port PORT`"""

import argparse
import asyncio
import signal
from pathlib import Path

import msgspec
import uvloop

from brokers.sim.log import LogUnusable
from brokers.sim.server import serving


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m brokers.sim", description="Run the simulated broker.")
    parser.add_argument("--dir", type=Path, required=True, help="holds config.json and the broker's log")
    parser.add_argument("--port", type=int, required=True, help="the port to listen on, at 127.0.0.1")
    arguments = parser.parse_args()
    try:
        uvloop.run(_serve_until_stopped(arguments.dir, arguments.port))
    except msgspec.DecodeError as error:
        raise SystemExit(f"The simulated broker cannot use its config.json: {error}") from error
    except (OSError, OverflowError, LogUnusable) as error:
        raise SystemExit(f"The simulated broker cannot start: {error}") from error


async def _serve_until_stopped(directory: Path, port: int) -> None:
    stopped = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopped.set)
    async with serving(directory, port):
        await stopped.wait()


if __name__ == "__main__":
    main()
