"""Commands for keys."""

import typer

app = typer.Typer(rich_markup_mode=None)
