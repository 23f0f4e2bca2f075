"""An engine's answer, believed only if it is complete and agrees with itself."""

from typing import Any

import msgspec

from gateway.errors import Unavailable
from gateway.policy.pack import Pack
from gateway.policy.reasons import Reason
from gateway.policy.wording import explain


class Verdict(msgspec.Struct, frozen=True):
    allow: bool
    revision: str
    # Both are in pack order. A control that is in neither has passed.
    reasons: tuple[Reason, ...]
    skipped: list[str]


class Decision(msgspec.Struct, forbid_unknown_fields=True):
    allow: bool
    passed: int
    skipped: set[str]
    failed: dict[str, dict[str, Any] | None]


class Answer(msgspec.Struct, forbid_unknown_fields=True):
    revision: str
    decision: Decision


class Evaluation(msgspec.Struct):
    """OPA's envelope, which has no `result` when the document is undefined."""

    result: Answer | None = None


def read_verdict(pack: Pack, evaluation: Evaluation, facts: bytes) -> Verdict:
    answer = evaluation.result
    if answer is None:
        raise Unavailable("policy", "the decision is undefined")
    if answer.revision != pack.revision:
        raise Unavailable("policy", "the answer comes from another revision of the pack")

    decision = answer.decision
    skipped = [name for name in pack.names if name in decision.skipped]
    if decision.allow == bool(decision.failed):
        raise Unavailable("policy", "the verdict contradicts its reasons")
    reasons = () if decision.allow else _reasons(pack, decision, facts)
    if (
        len(skipped) != len(decision.skipped)
        or len(reasons) != len(decision.failed)
        or not decision.skipped.isdisjoint(decision.failed)
        or decision.passed + len(skipped) + len(reasons) != len(pack.names)
    ):
        raise Unavailable("policy", "the answer does not account for each control once")
    return Verdict(decision.allow, pack.revision, reasons, skipped)


def _reasons(pack: Pack, decision: Decision, facts: bytes) -> tuple[Reason, ...]:
    try:
        decoded_facts = msgspec.json.decode(facts)
    except msgspec.DecodeError:
        raise Unavailable("policy", "the input is not JSON") from None
    return tuple(
        explain(control, decision.failed[control.name], decoded_facts)
        for control in pack.controls
        if control.name in decision.failed
    )
