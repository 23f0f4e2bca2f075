"""`pehra console`."""

from typing import Annotated

import typer

from gateway.cli.display import say
from gateway.cli.options import DataDir
from gateway.cli.remote import Remote

app = typer.Typer(rich_markup_mode=None)


@app.command()
def console(
    who: Annotated[
        str, typer.Option("--as", help="In a demo: whose console, such as risk2 or trader.")
    ] = "risk",
    data_dir: DataDir = None,
) -> None:
    """Print a one-time link that opens the console as you."""
    remote = Remote(data_dir, who)
    say(remote.whereabouts.url.rstrip("/") + remote.call("POST", "/v1/console-links")["path"])
