"""`pehra migrate`."""

from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def migrate(
    grant_to: Annotated[
        str | None, typer.Option(metavar="ROLE", help="The PostgreSQL role that the gateways use.")
    ] = None,
) -> None:
    """Make or upgrade the tables in existing servers, as their owner."""
    import asyncio

    from gateway.cli.display import say
    from gateway.cli.remote import fail
    from gateway.errors import CannotStart
    from gateway.operations import migrate as work
    from gateway.settings import read_settings

    try:
        done = asyncio.run(work.migrate(read_settings(), grant_to))
    except CannotStart as refusal:
        fail(str(refusal))
    for line in done:
        say(line)
