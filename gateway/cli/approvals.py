"""Commands for approvals."""

import typer

app = typer.Typer(rich_markup_mode=None)
