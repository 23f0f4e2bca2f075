"""Commands for audit."""

import typer

app = typer.Typer(help="Prove and export the journal.", no_args_is_help=True, rich_markup_mode=None)
