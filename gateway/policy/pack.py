"""The policy pack: its sources, the revision that names them, its controls and its compiled form."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path

import msgspec

from gateway.errors import CannotStart
from gateway.policy.compiler import Build, cached_build
from gateway.policy.control import Control

STAMP_FILE = "stamp.rego"


@dataclass(frozen=True)
class Pack:
    revision: str
    sources: dict[str, str] = field(repr=False)
    controls: tuple[Control, ...] = field(repr=False)
    wasm: bytes = field(repr=False)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(control.name for control in self.controls)

    def http_status(self, code: str) -> int:
        """Raises `KeyError` for a code that no control gives."""
        return self._statuses[code]

    @cached_property
    def _statuses(self) -> dict[str, int]:
        return {control.code: control.http_status for control in self.controls}


def load_pack(opa: Path, cache_dir: Path) -> Pack:
    """The pack that ships with Pehra."""
    return build_pack(dict(_read_sources(files("rego"))), opa, cache_dir)


def build_pack(sources: dict[str, str], opa: Path, cache_dir: Path) -> Pack:
    if STAMP_FILE in sources:
        raise CannotStart(f"The name {STAMP_FILE} is reserved. Rename that file of the policy pack.")
    revision = _digest(sources)
    modules = with_stamp(sources, revision)
    build = cached_build(opa, modules, cache_dir / "policy" / f"{_digest(modules)}.build")
    return Pack(revision, sources, _controls(build), build.wasm)


def with_stamp(sources: dict[str, str], revision: str) -> dict[str, str]:
    """Adds, last, the module that names the revision in each answer. No source can hold its own hash."""
    answer = f'answer := {{"revision": "{revision}", "decision": data.pehra.main.decision}}'
    return sources | {STAMP_FILE: f"package pehra.stamp\n\n{answer}\n"}


def _read_sources(folder: Traversable, prefix: str = "") -> Iterator[tuple[str, str]]:
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.name.startswith("."):
            continue
        if entry.is_dir():
            yield from _read_sources(entry, f"{prefix}{entry.name}/")
        elif entry.name.endswith(".rego") and not entry.name.endswith("_test.rego"):
            yield prefix + entry.name, entry.read_text(encoding="utf-8")


def _digest(sources: dict[str, str]) -> str:
    """Journal records hold this, so it must never change for the same sources."""
    digest = hashlib.sha256()
    for name in sorted(sources):
        for part in (name.encode(), sources[name].encode()):
            digest.update(b"%d:%b" % (len(part), part))
    return digest.hexdigest()


def _controls(build: Build) -> tuple[Control, ...]:
    if unmatched := set(build.required) ^ set(build.metadata):
        names = ", ".join(sorted(unmatched))
        raise CannotStart(f"Each control needs a file and an entry in `required` in main.rego: {names}.")
    controls = tuple(_control(name, build) for name in build.required)
    if repeated := [code for code, uses in Counter(each.code for each in controls).items() if uses > 1]:
        raise CannotStart(f"Each control needs a reason code of its own: {', '.join(repeated)}.")
    return controls


def _control(name: str, build: Build) -> Control:
    metadata = build.metadata[name]
    heading = {"name": name, "title": metadata.get("title"), "description": metadata.get("description")}
    try:
        return msgspec.convert(metadata.get("custom", {}) | heading, Control)
    except msgspec.ValidationError as error:
        raise CannotStart(f"The METADATA of control {name} is not valid: {error}") from error
