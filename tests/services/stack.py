"""Runs the three stores. As a program, it stands in for a gateway that a test can kill."""

import asyncio
import json
import sys
import time
from contextlib import asynccontextmanager
from pathlib import Path

import psutil
import sqlalchemy

from gateway.services import stores
from gateway.services.folder import DataFolder
from gateway.services.processes import is_alive
from gateway.services.programs import default_cache_dir, ensure_programs
from gateway.services.supervisor import Supervisor

ALL_STORES = (stores.postgres, stores.redis, stores.opa)


@asynccontextmanager
async def running(path, makers=ALL_STORES):
    bin_dir = ensure_programs(default_cache_dir())
    with DataFolder(path) as folder:
        async with Supervisor(folder) as supervisor:
            await asyncio.gather(*(supervisor.start(make(bin_dir, folder)) for make in makers))
            yield folder, supervisor


def sql(url, statement, **parameters):
    with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).begin() as connection:
        result = connection.execute(sqlalchemy.text(statement), parameters)
        return result.scalar() if result.returns_rows else None


def family_of(pids):
    parents = [psutil.Process(pid) for pid in pids]
    return parents + [child for parent in parents for child in parent.children(recursive=True)]


def survivors(processes):
    return [process for process in processes if is_alive(process)]


async def until(condition, timeout_s=20):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        await asyncio.sleep(0.01)


async def serve(path):
    async with running(path) as (folder, supervisor):
        report = {"pids": supervisor.pids, "url": stores.postgres_url(folder), "sockets": str(folder.sockets)}
        folder.write_private("ready.json", json.dumps(report))
        await asyncio.sleep(120)


if __name__ == "__main__":
    asyncio.run(serve(Path(sys.argv[1])))
