"""The cap under which a candidate is compiled."""

import subprocess
import sys

import pytest

_GREEDY_COMPILER = """
import subprocess, sys
from pathlib import Path
from gateway.replay import building

greedy = [sys.executable, "-c", "import mmap; mmap.mmap(-1, 2 << 30, mmap.MAP_PRIVATE)"]
building.ensure_programs = Path
building.build_with_firm = lambda *_: subprocess.run(greedy).returncode
print(building.build_candidate({}, Path()), subprocess.run(greedy).returncode)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems do not count mappings against the limit.")
def test_a_program_that_a_build_runs_cannot_take_two_gigabytes_and_later_work_can():
    done = subprocess.run(
        [sys.executable, "-c", _GREEDY_COMPILER], capture_output=True, text=True, check=True
    )

    assert done.stdout.split() == ["1", "0"]
