"""Runs `opa` over a pack's sources, and keeps the result so that later starts need not."""

import contextlib
import hashlib
import os
import subprocess
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from gateway.errors import CannotStart

ENTRYPOINT = "pehra/stamp/answer"
_OPA_TIMEOUT_S = 60


class OpaRefused(CannotStart):
    """OPA ran, and found fault with the sources or did not finish."""

    def __init__(self, complaint: str, printed: bytes = b"") -> None:
        super().__init__(f"The policy pack does not compile: {complaint}")
        self.complaint = complaint
        self.printed = printed


class Build(msgspec.Struct, frozen=True):
    wasm: bytes
    required: list[str]
    # The METADATA of each control's package, by name. Empty for a package that has none.
    metadata: dict[str, dict[str, Any]]


def cached_build(cache_file: Path, make: Callable[[], Build]) -> Build:
    with contextlib.suppress(OSError, msgspec.DecodeError):
        checksum, _, encoded = cache_file.read_bytes().partition(b"\n")
        if checksum == _checksum(encoded):
            return msgspec.msgpack.decode(encoded, type=Build)

    build = make()
    encoded = msgspec.msgpack.encode(build)
    # A cache that cannot be written only makes the next start slower.
    with contextlib.suppress(OSError):
        _write_atomically(cache_file, _checksum(encoded) + b"\n" + encoded)
    return build


def build_shipped(opa: Path, modules: dict[str, str]) -> Build:
    prefix = "data.pehra.controls."
    with scratch_folder(modules) as folder:
        wasm = compile_wasm(opa, folder)
        metadata = {
            package.removeprefix(prefix): annotations
            for package, (_, annotations) in inspect_packages(opa, folder).items()
            if package.startswith(prefix)
        }
        return Build(wasm, _required(opa, folder), metadata)


@contextlib.contextmanager
def scratch_folder(modules: dict[str, str]) -> Iterator[Path]:
    """A temporary folder that holds the modules under `rego/`."""
    with tempfile.TemporaryDirectory(prefix="pehra-policy-") as scratch:
        write_modules(Path(scratch), modules)
        yield Path(scratch)


def write_modules(folder: Path, modules: dict[str, str]) -> None:
    for name, source in modules.items():
        path = folder / "rego" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source, encoding="utf-8")


def compile_wasm(opa: Path, folder: Path, *options: str) -> bytes:
    run_opa(opa, folder, "build", *options, "--target", "wasm", "--entrypoint", ENTRYPOINT, "rego")
    with tarfile.open(folder / "bundle.tar.gz") as bundle:
        wasm = bundle.extractfile("/policy.wasm")
        if wasm is None:
            raise CannotStart("OPA built no Wasm module from the policy pack.")
        return wasm.read()


def inspect_packages(opa: Path, folder: Path) -> dict[str, tuple[list[str], dict[str, Any]]]:
    """Each package's files and METADATA, as OPA parses them."""
    report = msgspec.json.decode(run_opa(opa, folder, "inspect", "--annotations", "--format", "json", "rego"))
    metadata = {
        ".".join(part["value"] for part in entry["path"]): entry["annotations"]
        for entry in report.get("annotations", [])
        if entry["annotations"]["scope"] == "package"
    }
    return {package: (files, metadata.get(package, {})) for package, files in report["namespaces"].items()}


def run_opa(opa: Path, folder: Path, *arguments: str) -> bytes:
    try:
        done = subprocess.run(
            [opa.absolute(), *arguments], cwd=folder, capture_output=True, timeout=_OPA_TIMEOUT_S, check=False
        )
    except subprocess.TimeoutExpired:
        raise OpaRefused(f"`opa {arguments[0]}` did not finish within {_OPA_TIMEOUT_S} s.") from None
    except OSError as error:
        raise CannotStart(f"OPA could not be run to build the policy pack: {error}") from error
    if done.returncode != 0:
        raise OpaRefused((done.stderr + done.stdout).decode(errors="replace").strip(), done.stdout)
    return done.stdout


def _required(opa: Path, folder: Path) -> list[str]:
    printed = run_opa(opa, folder, "eval", "--format", "raw", "--data", "rego", "data.pehra.main.required")
    try:
        return msgspec.json.decode(printed, type=list[str])
    except msgspec.DecodeError:
        raise CannotStart("The policy pack's `required` is not a list of control names.") from None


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
