"""Commands for search."""

import typer

app = typer.Typer(rich_markup_mode=None)
