"""`pehra audit pack`."""

from pathlib import Path
from typing import Annotated

import typer

from gateway.cli.options import AsJson, DataDir, Reason
from gateway.cli.remote import Remote
from gateway.cli.search import Since, Until, save

app = typer.Typer(rich_markup_mode=None)


@app.command()
def pack(
    since: Since,
    until: Until,
    out: Annotated[Path, typer.Option(help="A .xlsx or .json file to write.")],
    reason: Reason = "",
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Write a period's controls, limits, changes, kills, denials, peak rates and verification result."""
    asked = {"from": since, "to": until, "reason": reason or None}
    save(
        Remote(data_dir, "compliance"), "/v1/audit/pack", asked, out, as_json=as_json, forms=("xlsx", "json")
    )
