"""`pehra up --demo` with the drill's instruments fitted from outside, so that the product needs no hooks."""

import os
import signal
import sys
import threading
import time
from pathlib import Path

from clickhouse_connect.driver import Client

from audit import store
from gateway.cli.main import app
from gateway.drill.rig.journal import ADD_STORED_AT
from gateway.drill.rig.sabotage import fit_sabotage
from gateway.drill.rig.switches import SETTING, Switches
from gateway.drill.rig.traps import fit_traps


def main() -> None:
    if sys.argv[1:3] != ["up", "--demo"]:
        sys.exit("This entry point can drop guards, so it runs only `up --demo`.")
    switches = Switches(Path(os.environ[f"PEHRA_{SETTING.upper()}"]))
    fit_traps(switches)
    fit_sabotage(switches)
    _stamp_stored_records()
    threading.Thread(target=_stop_with_parent, args=(os.getppid(),), daemon=True).start()
    app(prog_name="pehra")


def _stamp_stored_records() -> None:
    create_table = store._create_table

    def create_stamped_table(client: Client) -> None:
        create_table(client)
        client.command(ADD_STORED_AT)

    store._create_table = create_stamped_table


def _stop_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    main()
