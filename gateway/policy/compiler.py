"""Runs `opa` over a pack's sources, and keeps the result so that later starts need not."""

import contextlib
import hashlib
import os
import subprocess
import tarfile
import tempfile
from pathlib import Path
from typing import Any

import msgspec

from gateway.errors import CannotStart

ENTRYPOINT = "pehra/stamp/answer"
_OPA_TIMEOUT_S = 60


class Build(msgspec.Struct, frozen=True):
    wasm: bytes
    required: list[str]
    # The METADATA of each package under `pehra.controls`, by name. Empty for a package that has none.
    metadata: dict[str, dict[str, Any]]


def cached_build(opa: Path, modules: dict[str, str], cache_file: Path) -> Build:
    with contextlib.suppress(OSError, msgspec.DecodeError):
        checksum, _, encoded = cache_file.read_bytes().partition(b"\n")
        if checksum == _checksum(encoded):
            return msgspec.msgpack.decode(encoded, type=Build)

    build = _build(opa, modules)
    encoded = msgspec.msgpack.encode(build)
    # A cache that cannot be written only makes the next start slower.
    with contextlib.suppress(OSError):
        _write_atomically(cache_file, _checksum(encoded) + b"\n" + encoded)
    return build


def _build(opa: Path, modules: dict[str, str]) -> Build:
    with tempfile.TemporaryDirectory(prefix="pehra-policy-") as scratch:
        folder = Path(scratch)
        for name, source in modules.items():
            path = folder / "rego" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(source, encoding="utf-8")

        _run(opa, folder, "build", "--target", "wasm", "--entrypoint", ENTRYPOINT, "rego")
        with tarfile.open(folder / "bundle.tar.gz") as bundle:
            wasm = bundle.extractfile("/policy.wasm")
            if wasm is None:
                raise CannotStart("OPA built no Wasm module from the policy pack.")
            return Build(wasm.read(), _required(opa, folder), _metadata(opa, folder))


def _required(opa: Path, folder: Path) -> list[str]:
    printed = _run(opa, folder, "eval", "--format", "raw", "--data", "rego", "data.pehra.main.required")
    try:
        return msgspec.json.decode(printed, type=list[str])
    except msgspec.DecodeError:
        raise CannotStart("The policy pack's `required` is not a list of control names.") from None


def _metadata(opa: Path, folder: Path) -> dict[str, dict[str, Any]]:
    report = msgspec.json.decode(_run(opa, folder, "inspect", "--annotations", "--format", "json", "rego"))
    packages = {
        ".".join(part["value"] for part in entry["path"]): entry["annotations"]
        for entry in report.get("annotations", [])
        if entry["annotations"]["scope"] == "package"
    }
    prefix = "data.pehra.controls."
    return {
        package.removeprefix(prefix): packages.get(package, {})
        for package in report["namespaces"]
        if package.startswith(prefix)
    }


def _run(opa: Path, folder: Path, *arguments: str) -> bytes:
    try:
        done = subprocess.run(
            [opa.absolute(), *arguments], cwd=folder, capture_output=True, timeout=_OPA_TIMEOUT_S, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise CannotStart(f"OPA could not be run to build the policy pack: {error}") from error
    if done.returncode != 0:
        complaint = (done.stderr + done.stdout).decode(errors="replace").strip()
        raise CannotStart(f"The policy pack does not compile: {complaint}")
    return done.stdout


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()


def _write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, suffix=".draft")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
