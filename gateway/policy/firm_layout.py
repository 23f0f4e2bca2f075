"""Which package each of a firm's files is in, by OPA's own parse, and what each control says of itself."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from gateway.approvals.refusals import APPROVAL_REFUSALS
from gateway.policy.compiler import inspect_packages
from gateway.policy.control import Control, read_control
from gateway.policy.firm_files import PackBroken, is_test
from gateway.policy.firm_workshop import FIRM_FOLDER, own_name
from gateway.policy.reasons import FIRM_CONTROLS_FAILED
from gateway.refusals import REFUSALS

_PACKAGE = re.compile(r"data\.pehra\.firm\.([a-z][a-z0-9_]*)")
_OUTCOME = re.compile(r"^\s*(default\s+)?outcome\b", re.MULTILINE)
_HELPERS = "lib"
_DENIED_BY_POLICY = 403


@dataclass(frozen=True)
class Package:
    name: str
    # Its first file and the line of the `package` statement.
    place: str
    metadata: dict[str, Any]
    has_outcome: bool


def control_packages(opa: Path, folder: Path, sources: dict[str, str]) -> list[Package]:
    """Refuses any file, test or not, that lies outside `pehra.firm`."""
    packages = []
    unseen = set(sources)
    for path, (paths, metadata) in sorted(inspect_packages(opa, folder).items()):
        files = sorted(own_name(each) for each in paths if each.startswith(f"rego/{FIRM_FOLDER}"))
        if not files:
            continue
        unseen -= set(files)
        place = _place(files[0], sources)
        if not (match := _PACKAGE.fullmatch(path)):
            package = path.removeprefix("data.")
            raise PackBroken(f"{place}: the package must be pehra.firm.<lower_case_name>, not {package}.")
        name = match[1]
        if misnamed := [file for file in files if is_test(file) != name.endswith("_test")]:
            raise PackBroken(
                f"{_place(misnamed[0], sources)}: a test's file and package must both end in _test, "
                "and a control's must not."
            )
        if name != _HELPERS and not name.endswith("_test"):
            has_outcome = any(_OUTCOME.search(sources[file]) for file in files)
            packages.append(Package(name, place, metadata, has_outcome))
    if unseen:
        raise PackBroken(f"{min(unseen)}:1: OPA found no package in this file.")
    return packages


def check_names_are_new(packages: list[Package], shipped: tuple[Control, ...]) -> None:
    """Only for controls that are being put in force. An upgrade may take a name of one that already is."""
    refusals = (*REFUSALS, *APPROVAL_REFUSALS)
    codes = {FIRM_CONTROLS_FAILED.code, *(each.code for each in refusals), *(each.code for each in shipped)}
    for package in packages:
        control = read_control(package.name, package.metadata)
        if any(each.name == control.name for each in shipped):
            raise PackBroken(f"{package.place}: a shipped control is already named {control.name}.")
        if control.code in codes:
            raise PackBroken(f"{package.place}: the code {control.code} is already in use.")


def check_controls(packages: list[Package]) -> None:
    codes = set()
    for package in packages:
        try:
            control = read_control(package.name, package.metadata)
        except msgspec.ValidationError as error:
            raise PackBroken(
                f"{package.place}: the METADATA above it is absent or not valid: {error}"
            ) from None
        if control.code in codes:
            raise PackBroken(f"{package.place}: the code {control.code} is already in use.")
        if control.http_status != _DENIED_BY_POLICY:
            raise PackBroken(f"{package.place}: http_status must be {_DENIED_BY_POLICY}.")
        if not package.has_outcome:
            raise PackBroken(f"{package.place}: there is no `outcome` rule, so every order would be denied.")
        codes.add(control.code)


def _place(file: str, sources: dict[str, str]) -> str:
    lines = enumerate(sources[file].split("\n"), 1)
    return f"{file}:{next((number for number, line in lines if line.lstrip().startswith('package')), 1)}"
