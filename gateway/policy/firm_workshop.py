"""A scratch folder in which OPA works on a firm's files, with only the built-ins that a firm may use."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from gateway.policy.compiler import OpaRefused, run_opa, scratch_folder
from gateway.policy.firm_files import PackBroken

FIRM_FOLDER = "firm/"
CAPABILITIES = ("--capabilities", "capabilities.json")
# Each is pure and compiled into Wasm. Division is left out because Wasm and `opa test` round it differently.
BUILT_INS = (
    *("assign", "eq", "equal", "neq", "lt", "lte", "gt", "gte"),
    *("internal.member_2", "internal.member_3", "internal.test_case"),
    *("plus", "minus", "mul", "rem", "abs", "ceil", "floor", "round"),
    *("count", "sum", "max", "min", "sort", "and", "or", "intersection", "union"),
    *("array.concat", "array.reverse", "array.slice"),
    *("object.filter", "object.get", "object.keys", "object.remove", "object.union"),
    *("concat", "contains", "startswith", "endswith", "indexof", "substring", "split", "replace"),
    *("lower", "upper", "trim", "trim_prefix", "trim_suffix", "trim_space", "format_int", "to_number"),
    *("is_array", "is_boolean", "is_null", "is_number", "is_object", "is_set", "is_string", "type_name"),
)
_SHARED = ("figure.rego", "request.rego", "risk.rego")


def shared_modules(shipped_sources: dict[str, str]) -> dict[str, str]:
    """The parts of the shipped pack that a firm's control may import."""
    return {name: shipped_sources[name] for name in _SHARED}


@contextmanager
def workshop(opa: Path, modules: dict[str, str]) -> Iterator[Path]:
    """Whatever OPA refuses inside is raised as `PackBroken`, under the firm's own file names."""
    with scratch_folder(modules) as folder:
        capabilities = msgspec.json.decode(run_opa(opa, folder, "capabilities", "--current"))
        capabilities["builtins"] = [each for each in capabilities["builtins"] if each["name"] in BUILT_INS]
        # Otherwise a schema named in METADATA could be fetched.
        capabilities["allow_net"] = []
        (folder / CAPABILITIES[1]).write_bytes(msgspec.json.encode(capabilities))
        try:
            yield folder
        except OpaRefused as refusal:
            raise PackBroken(own_name(refusal.complaint)) from None


def own_name(text: str) -> str:
    return text.replace(f"rego/{FIRM_FOLDER}", "")
