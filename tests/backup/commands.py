"""`pehra restore` in a process of its own, since it owns an embedded ClickHouse while it runs."""

import subprocess
import sys

from gateway.drill.scratch import scratch_environment


def restore(*words, **settings):
    command = [sys.executable, "-P", "-m", "gateway.cli", "restore", *map(str, words)]
    environment = scratch_environment(settings)
    return subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
