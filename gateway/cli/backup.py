"""Commands for backup."""

import typer

app = typer.Typer(rich_markup_mode=None)
