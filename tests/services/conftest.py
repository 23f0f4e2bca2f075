import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from gateway.services.processes import kill_and_wait
from tests.services.stack import family_of, until


@pytest.fixture
def data(initialised_folder, tmp_path):
    """A copy of a used data folder, which spares each test an initdb."""
    return shutil.copytree(initialised_folder, tmp_path / "data")


@pytest.fixture
async def gateway(data):
    """Another process running the stores on `data`, and its report with every service process added."""
    parent = subprocess.Popen(
        [sys.executable, "-m", "tests.services.stack", data], cwd=Path(__file__).parents[2]
    )
    family = []
    try:
        await until((data / "ready.json").exists)
        report = json.loads((data / "ready.json").read_text())
        family = family_of(report["pids"].values())
        yield parent, report | {"family": family}
        shutil.rmtree(report["sockets"], ignore_errors=True)
    finally:
        parent.kill()
        parent.wait(10)
        kill_and_wait(family)
