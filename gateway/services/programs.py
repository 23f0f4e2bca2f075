"""Finds the pinned service programs in the cache, installing them on first use.

`python -m gateway.services.programs [--with-linter]` prints the folder that holds them.
"""

import argparse
import hashlib
import os
import platform
import subprocess
import sys
from pathlib import Path

import platformdirs

from gateway.errors import CannotStart

SERVICE_PINS = ("opa==1.17.0", "redis-server==8.8.0", "postgresql==18.6")
LINTER_PIN = "regal==0.39.0"
INSTALL_TIMEOUT_S = 1800


def default_cache_dir() -> Path:
    chosen = os.environ.get("PEHRA_CACHE_DIR")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("pehra")


def ensure_programs(cache_dir: Path, *, with_linter: bool = False) -> Path:
    """Return the folder that holds `opa`, `redis-server`, `postgres` and `initdb`, and `regal` if asked."""
    pins = (*SERVICE_PINS, LINTER_PIN) if with_linter else SERVICE_PINS
    prefix = _prefix_for(pins, cache_dir.resolve())
    if not is_installed(prefix):
        _install_in_child(prefix, pins)
    return prefix / "bin"


def completion_marker(prefix: Path) -> Path:
    """The file written last, so that an interrupted install is never taken for a whole one."""
    return prefix / ".complete"


def is_installed(prefix: Path) -> bool:
    programs = (prefix / "bin" / name for name in ("opa", "redis-server", "postgres", "initdb"))
    return all(os.access(path, os.F_OK) for path in (completion_marker(prefix), *programs))


def _prefix_for(pins: tuple[str, ...], cache_dir: Path) -> Path:
    # Installing writes the prefix into the programs, so a cache that was moved needs a new install.
    identity = "\n".join((*pins, sys.platform, platform.machine(), str(cache_dir)))
    return cache_dir / f"programs-{hashlib.sha256(identity.encode()).hexdigest()[:12]}"


def _install_in_child(prefix: Path, pins: tuple[str, ...]) -> None:
    # The installer's threads and memory would otherwise stay with the gateway for as long as it runs.
    command = [sys.executable, "-P", "-m", "gateway.services.installer", str(prefix), *pins]
    standard_error = 2
    try:
        subprocess.run(
            command, stdin=subprocess.DEVNULL, stdout=standard_error, timeout=INSTALL_TIMEOUT_S, check=True
        )
    except subprocess.SubprocessError as error:
        raise CannotStart(
            f"Could not install {', '.join(pins)} from conda-forge into {prefix.parent}. "
            "Check the network and the free space, or set PEHRA_CACHE_DIR to a folder that you can write to, "
            "and run the command again."
        ) from error


def main() -> None:
    parser = argparse.ArgumentParser(description="Print the folder that holds Pehra's pinned programs.")
    parser.add_argument("--with-linter", action="store_true", help="include Regal, the Rego linter")
    with_linter = parser.parse_args().with_linter
    try:
        sys.stdout.write(f"{ensure_programs(default_cache_dir(), with_linter=with_linter)}\n")
    except CannotStart as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
