"""The `pehra` command, pointed at an install's data folder."""

import json

from typer.testing import CliRunner

from gateway.cli.main import app


def run(install, *words, typed=None, environment=None):
    given = {"PEHRA_URL": None, "PEHRA_TOKEN": None, "PEHRA_DATA_DIR": str(install.data_dir)} | (
        environment or {}
    )
    return CliRunner().invoke(app, list(map(str, words)), typed, given, catch_exceptions=False)


def pehra(install, *words, environment=None, **secrets):
    more, typed = (["--stdin"], json.dumps(secrets)) if secrets else ([], None)
    result = run(install, *words, "--json", *more, typed=typed, environment=environment)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)
