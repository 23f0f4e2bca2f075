"""An engine's answer, believed only if it is complete and agrees with itself."""

from typing import Any, Literal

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
    # From controls that passed but have something to say. A denial can have them too.
    warnings: tuple[Reason, ...] = ()
    # Only a person's approval is wanting, and `reasons` says why. `allow` is then false.
    hold: bool = False

    @property
    def word(self) -> Literal["allow", "deny", "hold"]:
        return "allow" if self.allow else "hold" if self.hold else "deny"


class Decision(msgspec.Struct, forbid_unknown_fields=True):
    allow: bool
    passed: int
    skipped: set[str]
    failed: dict[str, dict[str, Any] | None]
    # These are counted in `passed`.
    warned: dict[str, dict[str, Any] | None] = {}
    # A pack from before approvals gives neither.
    hold: bool = False
    held: dict[str, dict[str, Any] | None] = {}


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
    failed, warned, held = decision.failed, decision.warned, decision.held
    if decision.allow == bool(failed or held) or decision.hold != bool(held and not failed):
        raise Unavailable("policy", "the verdict contradicts its reasons")
    reasons, warnings, holds = _worded(pack, facts, failed, warned, held)
    named = (*failed, *warned, *held)
    if (
        len(skipped) != len(decision.skipped)
        or len(reasons) + len(warnings) + len(holds) != len(named)
        or len(set(named)) != len(named)
        or not decision.skipped.isdisjoint(named)
        or decision.passed + len(skipped) + len(reasons) + len(holds) != len(pack.names)
    ):
        raise Unavailable("policy", "the answer does not account for each control once")
    if decision.hold:
        return Verdict(False, pack.revision, holds, skipped, warnings, hold=True)
    # A denial warns that the request, once put right, would still need an approval.
    return Verdict(decision.allow, pack.revision, reasons, skipped, warnings + holds)


def _worded(pack: Pack, facts: bytes, *groups: dict[str, dict[str, Any] | None]) -> list[tuple[Reason, ...]]:
    if not any(groups):
        return [()] * len(groups)
    try:
        decoded_facts = msgspec.json.decode(facts)
    except msgspec.DecodeError:
        raise Unavailable("policy", "the input is not JSON") from None

    def word(evidence: dict[str, dict[str, Any] | None]) -> tuple[Reason, ...]:
        named = [control for control in pack.controls if control.name in evidence] if evidence else ()
        return tuple(explain(control, evidence[control.name], decoded_facts) for control in named)

    return list(map(word, groups))
