"""Compiles a firm's controls into a Wasm module of their own, which holds no shipped control."""

import json
import re
from pathlib import Path

from gateway.policy.compiler import Build, compile_wasm, run_opa, write_modules
from gateway.policy.firm_files import PackBroken
from gateway.policy.firm_layout import check_controls, control_packages
from gateway.policy.firm_workshop import CAPABILITIES, FIRM_FOLDER, shared_modules, workshop

_REQUIRED = re.compile(r"^required := \[.*?\]", re.MULTILINE | re.DOTALL)


def build_firm(opa: Path, sources: dict[str, str], stamp: dict[str, str]) -> Build:
    """`sources` are those of the whole pack."""
    own = {name: source for name, source in sources.items() if name.startswith(FIRM_FOLDER)}
    with workshop(opa, shared_modules(sources) | own) as folder:
        run_opa(opa, folder, "check", "--strict", *CAPABILITIES, "rego")
        packages = control_packages(opa, folder, {name.removeprefix(FIRM_FOLDER): own[name] for name in own})
        if not packages:
            raise PackBroken("The files define no control. Each needs a package pehra.firm.<name>.")
        check_controls(packages)

        names = [package.name for package in packages]
        write_modules(folder, {"main.rego": _decision_over(names, sources["main.rego"])} | stamp)
        wasm = compile_wasm(opa, folder, *CAPABILITIES)
    return Build(wasm, names, {package.name: package.metadata for package in packages})


def _decision_over(names: list[str], main: str) -> str:
    """The shipped decision, so that a firm's controls must pass in the same positive way."""
    main = _REQUIRED.sub(f"required := {json.dumps(names)}", main, count=1)
    return main.replace("data.pehra.controls[", "data.pehra.firm[")
