"""Which facts a control reads, and which of them a recorded input lacks."""

import re
from collections.abc import Iterable

from gateway.policy.pack import Pack

_PACKAGE = re.compile(r"^\s*package\s+pehra\.(?:controls|firm)\.(\w+)", re.MULTILINE)
_COMMENT = re.compile(r"^\s*#.*", re.MULTILINE)
_FACT = re.compile(r"\binput\.(\w+(?:\.\w+)*)")
_FIRM_HELPERS = "data.pehra.firm.lib"

ABSENT = object()


def facts_read(pack: Pack) -> dict[str, set[str]]:
    """By control: the paths that it declares, and those that its source spells out."""
    reads = {control.name: set(control.needs) for control in pack.controls}
    reads["lib"] = set()
    helped = []
    for source in pack.sources.values():
        if (package := _PACKAGE.search(source)) and package[1] in reads:
            reads[package[1]].update(_FACT.findall(_COMMENT.sub("", source)))
            helped += [package[1]] if _FIRM_HELPERS in source else []
    for name in helped:
        reads[name] |= reads["lib"]
    return reads


def fact_at(facts: object, path: str) -> object:
    """Null is a fact: the gateway looked, and there was none. `ABSENT` means that it never looked."""
    for key in path.split("."):
        if not isinstance(facts, dict):
            return None
        if (facts := facts.get(key, ABSENT)) is ABSENT:
            break
    return facts


def absent_among(paths: Iterable[str], facts: object) -> list[str]:
    return [path for path in paths if fact_at(facts, path) is ABSENT]
