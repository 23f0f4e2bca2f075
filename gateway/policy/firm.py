"""A firm's own controls: reading, checking and adding them to the shipped pack.

All of these block while OPA runs. They raise `PackBroken` for a fault in the firm's files.
"""

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import msgspec

from gateway.errors import Unavailable
from gateway.policy.compiler import OpaRefused, run_opa
from gateway.policy.firm_files import PackBroken, check_files, is_test, read_folder
from gateway.policy.firm_judge import FUEL
from gateway.policy.firm_layout import check_names_are_new, control_packages
from gateway.policy.firm_workshop import CAPABILITIES, FIRM_FOLDER, own_name, shared_modules, workshop
from gateway.policy.pack import Pack, build_pack, shipped_sources
from gateway.policy.wasm_judge import WasmJudge

__all__ = ["PackBroken", "Report", "build_with_firm", "check_firm", "read_folder"]

TEST_TIMEOUT_S = 5
_FIXTURES = "facts_test.rego"
_SAMPLES = ("place", "modify", "future", "option", "sale")


@dataclass(frozen=True)
class Report:
    pack: Pack
    controls: tuple[str, ...]
    tests_passed: int


class _Location(msgspec.Struct):
    file: str
    row: int


class _Error(msgspec.Struct):
    message: str = "it could not be run"


class _TestResult(msgspec.Struct):
    location: _Location
    name: str
    fail: bool = False
    skip: bool = False
    error: _Error | None = None


def build_with_firm(firm_sources: dict[str, str], opa: Path, cache_dir: Path) -> Pack:
    """The shipped pack with these controls added. Tests are neither run nor part of the revision."""
    check_files(firm_sources)
    own = {FIRM_FOLDER + name: source for name, source in firm_sources.items() if not is_test(name)}
    if firm_sources and not own:
        raise PackBroken("The files are all tests, and define no control.")
    return build_pack(shipped_sources() | own, opa, cache_dir)


def check_firm(firm_sources: dict[str, str], opa: Path, cache_dir: Path) -> Report:
    """Builds the pack, runs the firm's tests, and tries the compiled controls on sample orders."""
    pack = build_with_firm(firm_sources, opa, cache_dir)
    if pack.firm is None:
        return Report(pack, (), 0)

    own = {FIRM_FOLDER + name: source for name, source in firm_sources.items()}
    fixtures = {_FIXTURES: (files("rego") / _FIXTURES).read_text(encoding="utf-8")}
    with workshop(opa, shared_modules(pack.sources) | fixtures | own) as folder:
        run_opa(opa, folder, "check", "--strict", *CAPABILITIES, "rego")
        packages = control_packages(opa, folder, firm_sources)
        check_names_are_new(packages, pack.shipped.controls)
        _probe(pack.firm, _samples(opa, folder), [package.place for package in packages])
        return Report(pack, pack.firm.names, _run_tests(opa, folder))


def _run_tests(opa: Path, folder: Path) -> int:
    arguments = (
        "test",
        *CAPABILITIES,
        "--timeout",
        f"{TEST_TIMEOUT_S}s",
        "--parallel",
        "1",
        "--format",
        "json",
    )
    refusal = None
    try:
        printed = run_opa(opa, folder, *arguments, "rego")
    except OpaRefused as refused:
        printed, refusal = refused.printed, refused
    try:
        results = msgspec.json.decode(printed or b"null", type=list[_TestResult] | None) or []
    except msgspec.DecodeError:
        raise refusal or PackBroken("OPA's report of the tests cannot be read.") from None
    if problems := [_problem(result) for result in results if result.fail or result.skip or result.error]:
        raise PackBroken("\n".join(problems))
    if refusal:
        raise refusal
    return len(results)


def _problem(result: _TestResult) -> str:
    what = (
        f"stopped: {result.error.message}" if result.error else "failed" if result.fail else "is not written"
    )
    return f"{own_name(result.location.file)}:{result.location.row}: {result.name} {what}."


def _samples(opa: Path, folder: Path) -> list[bytes]:
    query = "[" + ", ".join(f"data.pehra.facts_test.{name}({{}})" for name in _SAMPLES) + "]"
    printed = run_opa(opa, folder, "eval", "--format", "raw", "--data", f"rego/{_FIXTURES}", query)
    return [bytes(sample) for sample in msgspec.json.decode(printed, type=list[msgspec.Raw])]


def _probe(firm: Pack, samples: list[bytes], places: list[str]) -> None:
    """A control may deny a sample. It may not fail to answer."""
    try:
        judge = WasmJudge(firm, FUEL)
        for sample in samples:
            judge.decide(sample)
    except Unavailable as failure:
        raise PackBroken(
            f"{', '.join(places)}: a control gives no answer on a sample order. It does too much work, gives "
            f"one rule two values, or has `evidence` that is not an object ({failure.detail.splitlines()[-1].strip()})."
        ) from None
