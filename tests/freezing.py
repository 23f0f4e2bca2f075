"""SIGSTOP returns before the process has stopped, and a thread that still runs can answer a request."""

import signal
import time
from contextlib import contextmanager, suppress

import psutil

from gateway.services.processes import send

STOP_SECONDS_MAX = 10


def freeze_one(pid):
    """Returns the process once every thread of it has stopped. Its children go on."""
    process = psutil.Process(pid)
    process.suspend()
    deadline = time.monotonic() + STOP_SECONDS_MAX
    while any(_runs(thread.id) for thread in process.threads()):
        if time.monotonic() > deadline:
            process.resume()
            raise TimeoutError(f"{process} did not stop.")
        time.sleep(0.001)
    return process


def freeze(*pids):
    """Returns them with their descendants. A parent stops first, so that it starts no child that is missed."""
    family = [freeze_one(pid) for pid in pids]
    for child in [child for parent in family for child in parent.children()]:
        with suppress(psutil.NoSuchProcess):
            family += freeze(child.pid)
    return family


@contextmanager
def frozen(*pids):
    family = freeze(*pids)
    try:
        yield
    finally:
        send(reversed(family), signal.SIGCONT)


def _runs(thread_id):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(thread_id).status() not in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE)
    return False
