import subprocess
import sys

import pytest

from gateway.errors import CannotStart
from gateway.services import programs


def test_cached_programs_need_no_installer(monkeypatch):
    bin_dir = programs.ensure_programs(programs.default_cache_dir())
    monkeypatch.setattr(subprocess, "run", None)

    assert programs.ensure_programs(programs.default_cache_dir()) == bin_dir


def test_racing_first_uses_replace_an_interrupted_install_once(tmp_path, monkeypatch):
    shared = programs.ensure_programs(programs.default_cache_dir()).parents[1]
    for downloads in ("index", "packages"):
        (tmp_path / downloads).symlink_to(shared / downloads)
    bin_dir = programs._prefix_for(programs.SERVICE_PINS, tmp_path.resolve()) / "bin"
    bin_dir.mkdir(parents=True)
    for name in ("opa", "redis-server", "postgres", "initdb"):
        (bin_dir / name).write_text("cut short")
    monkeypatch.setenv("PEHRA_CACHE_DIR", str(tmp_path))
    command = [sys.executable, "-m", "gateway.services.programs"]

    racers = [
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) for _ in "ab"
    ]
    outputs = [racer.communicate(timeout=120) for racer in racers]

    assert [printed for printed, _ in outputs] == [f"{bin_dir}\n"] * 2
    assert sum("Installing" in progress for _, progress in outputs) == 1
    assert "18.6" in subprocess.check_output([bin_dir / "postgres", "--version"], text=True, timeout=10)


def test_a_failed_install_says_what_to_do(tmp_path):
    (tmp_path / "file").touch()

    with pytest.raises(CannotStart, match="PEHRA_CACHE_DIR"):
        programs.ensure_programs(tmp_path / "file" / "cache")
