"""`python -m gateway.cli` is the `pehra` command."""

from gateway.cli.main import app

app(prog_name="pehra")
