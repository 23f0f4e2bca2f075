"""Words a control's denial or warning from its METADATA. Rego cannot, because `sprintf` is not built into Wasm.

A template's `{name}` or `{name:unit}` is a key of the control's evidence, or else a path into the input.
"""

import re
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from typing import Any

from brokers.money import format_money
from brokers.zone import IST
from gateway.money import format_rupees
from gateway.policy.control import Case, Control
from gateway.policy.fixes import FIXES
from gateway.policy.reasons import Reason

_PLACEHOLDER = re.compile(r"\{([a-z_.]+)(?::([a-z]+))?\}")
_MISSING_FACT_REMEDY = (
    "Put right any other reason given first. Otherwise try again shortly, and tell the operator if it lasts."
)


class _UnusableFact(Exception):
    """A value that the wording needs is missing or of the wrong type."""


def explain(control: Control, evidence: dict[str, Any] | None, facts: object) -> Reason:
    if evidence is None:
        return _explain_missing_facts(control, facts)
    try:
        return _explain_evidence(control, _with_limit_divided(evidence), facts)
    except _UnusableFact:
        return _explain_missing_facts(control, facts)


def _explain_evidence(control: Control, evidence: dict[str, Any], facts: object) -> Reason:
    case = control.cases.get(str(evidence.get("case"))) or Case(control.message)
    unit = case.unit or control.unit

    def value_of(name: str) -> object:
        return evidence[name] if name in evidence else _look_up(facts, name)

    def fill(placeholder: re.Match[str]) -> str:
        name, stated_unit = placeholder.groups()
        return _for_people(value_of(name), stated_unit or (unit if name in ("observed", "limit") else "text"))

    remedy = _PLACEHOLDER.sub(fill, case.remedy or control.remedy)
    if fix := FIXES.get(control.code):
        with suppress(_UnusableFact):
            remedy = f"{remedy} {fix(lambda name: _positive(value_of(name)))}".rstrip()

    return Reason(
        code=control.code,
        message=_PLACEHOLDER.sub(fill, case.message),
        observed=_for_programs(evidence["observed"], unit) if "observed" in evidence else None,
        limit=_for_programs(evidence["limit"], unit) if "limit" in evidence else None,
        remedy=remedy,
    )


def _explain_missing_facts(control: Control, facts: object) -> Reason:
    missing = [path for path in control.needs if _look_up(facts, path) is None]
    problem = f"is missing ({', '.join(missing)})" if missing else "is missing or malformed"
    message = f'The "{control.title}" check could not be made, because a fact that it needs {problem}.'
    return Reason(control.code, message, None, None, _MISSING_FACT_REMEDY)


def _with_limit_divided(evidence: dict[str, Any]) -> dict[str, Any]:
    """Rego never divides. Rounding away from the observed value gives a limit that would itself pass."""
    if "limit_divisor" not in evidence:
        return evidence
    observed, limit, divisor = (_integer(evidence.get(key)) for key in ("observed", "limit", "limit_divisor"))
    if divisor <= 0:
        raise _UnusableFact
    return evidence | {"limit": limit // divisor if observed * divisor > limit else -(-limit // divisor)}


def _look_up(facts: object, path: str) -> object:
    for key in path.split("."):
        facts = facts.get(key) if isinstance(facts, dict) else None
    return facts


def _for_programs(value: object, unit: str) -> str | int:
    match unit:
        case "text":
            return _text(value)
        case "money":
            return format_money(_integer(value))
        case "time":
            return _moment(value).isoformat(timespec="seconds")
        case "hundredths" | "shares":
            return _for_people(value, unit)
        case _:
            return _integer(value)


def _for_people(value: object, unit: str) -> str:
    match unit:
        case "money":
            return format_rupees(_integer(value))
        case "time":
            return f"{_moment(value):%H:%M:%S} IST on {_moment(value):%d %b %Y}"
        case "ms":
            return f"{_integer(value)} ms"
        case "bps":
            return f"{Decimal(_integer(value)) / 100}%"
        case "hundredths":
            return f"{Decimal(_integer(value)).scaleb(-2):f}"
        case "shares":
            return f"{Decimal(_integer(value)).scaleb(-4).normalize():f}"
        case _:
            return _text(value)


def _integer(value: object) -> int:
    if type(value) is not int:
        raise _UnusableFact
    return value


def _positive(value: object) -> int:
    if (number := _integer(value)) <= 0:
        raise _UnusableFact
    return number


def _text(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_text, value)) or "none"
    return value if isinstance(value, str) else str(_integer(value))


def _moment(epoch_ms: object) -> datetime:
    try:
        return datetime.fromtimestamp(_integer(epoch_ms) // 1000, IST)
    except (OverflowError, OSError, ValueError):
        raise _UnusableFact from None
