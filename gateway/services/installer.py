"""Installs conda-forge packages into a prefix. `programs` runs this in an interpreter of its own."""

import asyncio
import os
import shutil
import sys
from pathlib import Path

import filelock
import rattler

from gateway.services.programs import INSTALL_TIMEOUT_S, completion_marker, is_installed


def install(prefix: Path, pins: list[str]) -> None:
    prefix.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # The lock is held here and not by the caller, who may be killed while this process goes on.
    with filelock.FileLock(prefix.parent / "install.lock", timeout=INSTALL_TIMEOUT_S):
        if is_installed(prefix):
            return
        _say(f"Installing {', '.join(pins)} into {prefix} (first use only)")
        if prefix.exists():
            shutil.rmtree(prefix)
        asyncio.run(_solve_and_link(prefix, pins))
        completion_marker(prefix).touch()
        _say("Installed.")


async def _solve_and_link(prefix: Path, pins: list[str]) -> None:
    records = await rattler.solve(
        sources=["conda-forge"],
        specs=pins,
        gateway=rattler.Gateway(cache_dir=prefix.parent / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    size_mb = sum(record.size or 0 for record in records) / 1e6
    _say(f"Fetching {len(records)} packages, {size_mb:.0f} MB")
    await rattler.install(
        records,
        target_prefix=prefix,
        cache_dir=prefix.parent / "packages",
        execute_link_scripts=False,
        show_progress=sys.stderr.isatty(),
    )


def _say(line: str) -> None:
    sys.stderr.write(f"{line}\n")
    sys.stderr.flush()


def main() -> None:
    # Whoever can write to these programs can change every verdict.
    os.umask(0o022)
    exit_code = 1
    try:
        install(Path(sys.argv[1]), sys.argv[2:])
        exit_code = 0
    except KeyboardInterrupt:
        _say("The install was interrupted.")
    except Exception as error:  # noqa: BLE001 - rattler's errors share no narrower base.
        _say(f"The install failed: {error}")
    # A normal exit would finalise the interpreter under rattler's native threads, which are still running.
    os._exit(exit_code)


if __name__ == "__main__":
    main()
