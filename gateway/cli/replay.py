"""Commands for replay."""

import typer

app = typer.Typer(rich_markup_mode=None)
