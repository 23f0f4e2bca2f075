"""Commands for agent."""

import typer

app = typer.Typer(rich_markup_mode=None)
