"""Lets a gateway that has only just started become able to record."""

import time

from gateway.cli.display import say
from gateway.cli.remote import Remote

READY_SECONDS_MAX = 30
LOOK_SECONDS = 0.1
SILENT_LOOKS = 20


def wait_for_stores(remote: Remote) -> None:
    """A gateway answers before it has checked its journal and rebuilt its state. If it never does, a call says so."""
    for looks in range(round(READY_SECONDS_MAX / LOOK_SECONDS)):
        parts = remote.call("GET", "/readyz")["parts"]
        if not (late := [store for store in ("postgres", "journal", "redis") if parts[store] != "ok"]):
            return
        if looks == SILENT_LOOKS:
            say(f"Waiting for the gateway's {late[0]}: {parts[late[0]]}.", to_errors=True)
        time.sleep(LOOK_SECONDS)
