"""A record on disk of the running children, so that the next start can end any that outlive the gateway."""

import json
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import structlog

from gateway.services import processes
from gateway.services.folder import DataFolder

ROSTER_NAME = "children.json"

log = structlog.get_logger()


class Roster:
    def __init__(self, folder: DataFolder) -> None:
        self._folder = folder
        self._path = folder.path / ROSTER_NAME
        self._children: dict[str, tuple[int, str]] = {}

    def add(self, name: str, process: psutil.Process) -> None:
        self._children[name] = (process.pid, _birth(process))
        # Not fsynced, since a power cut leaves no process to find.
        draft = self._folder.tmp / ROSTER_NAME
        draft.write_text(json.dumps({self._folder.identity: self._children}), encoding="utf-8")
        draft.replace(self._path)

    def end_leftovers(self) -> None:
        for name, pid, birth in self._recorded():
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if _birth(process) == birth:
                    _end_leftover(name, process)

    def _recorded(self) -> list[tuple[str, int, str]]:
        try:
            children = json.loads(self._path.read_bytes())[self._folder.identity]
            return [(name, int(pid), birth) for name, (pid, birth) in children.items()]
        except (FileNotFoundError, KeyError, TypeError, ValueError):
            return []


def _end_leftover(name: str, process: psutil.Process) -> None:
    if processes.is_alive(process):
        log.warning("leftover_service_ended", service=name, pid=process.pid)
    family = [process, *processes.descendants(process)]
    processes.kill_group(process.pid)
    processes.kill_and_wait(family)


def _birth(process: psutil.Process) -> str:
    """Tells a process from any other that has had, or will have, its pid."""
    if sys.platform != "linux":
        return str(process.create_time())
    # Linux derives creation times from the boot time, which moves whenever the clock is set.
    boot_id = Path("/proc/sys/kernel/random/boot_id").read_text(encoding="ascii").strip()
    return f"{boot_id}+{psutil.Process(process.pid).create_time() - psutil.boot_time():.2f}"
