"""`pehra practice`."""

import os
from typing import Annotated

import typer

from gateway.cli.options import DataDir


def practice(
    data_dir: DataDir = None,
    port: Annotated[int | None, typer.Option(help="8400 by default, or 0 for any free one.")] = None,
) -> None:
    """Run an empty install on the simulated broker, whose market is always open, to try out the first run."""
    from gateway.cli.up import run_gateway

    if not data_dir and not os.environ.get("PEHRA_DATA_DIR"):
        raise typer.BadParameter("name a folder for it, with --data-dir or PEHRA_DATA_DIR")
    run_gateway(demo=True, story=False, practice=True, data_dir=data_dir, port=port)
