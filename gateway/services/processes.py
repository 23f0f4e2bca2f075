"""Signals and waits that tolerate a process being gone already."""

import os
import signal
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress

import psutil

from gateway.errors import CannotStart

KILL_TIMEOUT_S = 10.0


def is_alive(process: psutil.Process) -> bool:
    """A zombie counts as dead: it holds nothing, and in a container nobody may ever reap it."""
    try:
        if not process.is_running():
            return False
        # The main thread turns zombie first, while the others still hold the ports and files.
        return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
    except psutil.Error:
        return False


def descendants(process: psutil.Process) -> list[psutil.Process]:
    try:
        return process.children(recursive=True)
    except psutil.Error:
        return []


def send(processes: Iterable[psutil.Process], number: signal.Signals) -> None:
    for process in processes:
        # psutil checks the creation time first, so a reused pid is never signalled.
        with suppress(psutil.Error):
            process.send_signal(number)


def kill_group(leader_pid: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader_pid, signal.SIGKILL)


def kill_and_wait(processes: Sequence[psutil.Process]) -> None:
    send(processes, signal.SIGKILL)
    deadline = time.monotonic() + KILL_TIMEOUT_S
    while survivors := [process.pid for process in processes if is_alive(process)]:
        if time.monotonic() > deadline:
            raise CannotStart(
                f"Processes {survivors} of this data folder did not end when killed. "
                "Check for a hung disk, end them, and start again."
            )
        time.sleep(0.005)
