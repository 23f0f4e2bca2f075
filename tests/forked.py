"""Starts `python -m` by forking a process that has done the gateway's imports, which halves a start's cost.

The tests of the demo's story, of a first run and of the drill's command still start a new interpreter.
"""

import multiprocessing.connection
import os
import runpy
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from threading import Lock

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    ["gateway.serve", "gateway.cli.main", "gateway.console.door", "tests.preloaded"]
)


class Forked:
    """As much of `subprocess.Popen` as the tests use."""

    def __init__(self, command, *, env, stdout, **_):
        module, *words = command[command.index("-m") + 1 :]
        self._process = _CONTEXT.Process(target=_run, args=(module, words, env, stdout.name))
        self._process.start()
        self._reaping = Lock()
        self.pid = self._process.pid

    @property
    def returncode(self):
        # Its exit code can be read only once, and `wait` runs on a thread.
        with self._reaping:
            return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        if not multiprocessing.connection.wait([self._process.sentinel], timeout):
            raise subprocess.TimeoutExpired("pehra", timeout)
        return self.returncode

    def send_signal(self, number):
        with suppress(ProcessLookupError):
            if self.returncode is None:
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _run(module, words, environment, log_file):
    with Path(log_file).open("ab") as log:
        for descriptor in 1, 2:
            os.dup2(log.fileno(), descriptor)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[1:] = words
    runpy.run_module(module, run_name="__main__", alter_sys=True)
