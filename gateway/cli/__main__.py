"""`python -m gateway.cli` is the `pehra` command."""

from gateway.cli.main import app

# A worker process imports this module too.
if __name__ == "__main__":
    app(prog_name="pehra")
