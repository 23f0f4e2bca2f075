"""Firm controls for tests, all made from the example in the documentation."""

import re
from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs" / "firm-controls.md").read_text(encoding="utf-8")
DOCUMENTED = dict(re.findall(r"`(\w+\.rego)`:\n\n```rego\n(.*?)```", PAGE, re.DOTALL))
CONTROL = DOCUMENTED["restricted_list.rego"]
PACKAGE_LINE = 14
FIRST_RULE_LINE = 16
# A thousand million steps over `NUMBERS`.
ENDLESS = (
    "count([1 | some a in numbers; some b in numbers; some c in numbers; [a, b, c] == [-1, -1, -1]]) == 0"
)
NUMBERS = f"numbers := {list(range(1000))}"


def control(name, rules):
    heading = CONTROL[: CONTROL.index("package ")].replace("RESTRICTED_SECURITY", name.upper())
    return {f"{name}.rego": f"{heading}package pehra.firm.{name}\n\n{rules}\n"}
