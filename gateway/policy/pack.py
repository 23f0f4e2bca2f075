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
from gateway.policy.compiler import Build, build_shipped, cached_build
from gateway.policy.control import Control, read_control
from gateway.policy.firm_build import build_firm
from gateway.policy.firm_workshop import FIRM_FOLDER
from gateway.policy.reasons import FIRM_CONTROLS_FAILED

STAMP_FILE = "stamp.rego"


@dataclass(frozen=True)
class Pack:
    revision: str
    sources: dict[str, str] = field(repr=False)
    controls: tuple[Control, ...] = field(repr=False)
    wasm: bytes = field(repr=False)
    # A pack with a firm's controls is two that are compiled and judged apart. `wasm` is the shipped one's.
    base: "Pack | None" = field(default=None, repr=False)
    firm: "Pack | None" = field(default=None, repr=False)

    @property
    def shipped(self) -> "Pack":
        return self.base or self

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(control.name for control in self.controls)

    def http_status(self, code: str) -> int:
        """Raises `KeyError` for a code that no control gives."""
        return self._statuses[code]

    @cached_property
    def _statuses(self) -> dict[str, int]:
        return {FIRM_CONTROLS_FAILED.code: 403} | {
            control.code: control.http_status for control in self.controls
        }


def load_pack(opa: Path, cache_dir: Path) -> Pack:
    """The pack that ships with Pehra."""
    return build_pack(shipped_sources(), opa, cache_dir)


def shipped_sources() -> dict[str, str]:
    return dict(_read_sources(files("rego")))


def build_pack(sources: dict[str, str], opa: Path, cache_dir: Path) -> Pack:
    """The inverse of `Pack.sources`, in which a firm's own files are under `firm/`."""
    if STAMP_FILE in sources:
        raise CannotStart(f"The name {STAMP_FILE} is reserved. Rename that file of the policy pack.")
    revision = _digest(sources)
    modules = with_stamp(sources, revision)
    cache_file = cache_dir / "policy" / f"{_digest(modules)}.build"
    own = {name: source for name, source in sources.items() if name.startswith(FIRM_FOLDER)}
    if not own:
        build = cached_build(cache_file, lambda: build_shipped(opa, modules))
        return Pack(revision, sources, _controls(build), build.wasm)

    base = build_pack({name: sources[name] for name in sources if name not in own}, opa, cache_dir)
    build = cached_build(cache_file, lambda: build_firm(opa, sources, with_stamp({}, revision)))
    firm = Pack(revision, own, _controls(build), build.wasm)
    return Pack(revision, sources, base.controls + firm.controls, base.wasm, base, firm)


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
    try:
        return read_control(name, build.metadata[name])
    except msgspec.ValidationError as error:
        raise CannotStart(f"The METADATA of control {name} is not valid: {error}") from error
