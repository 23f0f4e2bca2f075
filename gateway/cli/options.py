"""Options that several commands share."""

import re
from pathlib import Path
from typing import Annotated

import typer

DataDir = Annotated[Path | None, typer.Option(help="Where the gateway keeps its data. [env: PEHRA_DATA_DIR]")]
Reason = Annotated[str, typer.Option(help="Why. It is recorded in the journal.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON for programs.")]


def names_in(text: str) -> list[str]:
    return re.findall(r"[^,;\s]+", text)
