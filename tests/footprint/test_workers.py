import asyncio
import os

import psutil

from gateway import offload as offloading
from gateway.offload import offload


async def test_idle_workers_end_and_later_work_gets_a_new_one(monkeypatch):
    monkeypatch.setattr(offloading, "IDLE_SECONDS", 0)
    pids = await asyncio.gather(offload(os.getpid), offload(os.getpid))
    async with asyncio.timeout(30):
        while any(map(psutil.pid_exists, pids)):
            await asyncio.sleep(0.01)
    monkeypatch.undo()

    assert await offload(os.getpid) not in (*pids, os.getpid())
