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
    reasons, warnings = _worded(pack, decision, facts) if decision.failed or decision.warned else ((), ())
    if (
        len(skipped) != len(decision.skipped)
        or len(reasons) != len(decision.failed)
        or len(warnings) != len(decision.warned)
        or not decision.skipped.isdisjoint(decision.failed)
        or any(name in decision.failed or name in decision.skipped for name in decision.warned)
        or decision.passed + len(skipped) + len(reasons) != len(pack.names)
    ):
        raise Unavailable("policy", "the answer does not account for each control once")
    return Verdict(decision.allow, pack.revision, reasons, skipped, warnings)


def _worded(pack: Pack, decision: Decision, facts: bytes) -> tuple[tuple[Reason, ...], tuple[Reason, ...]]:
    try:
        decoded_facts = msgspec.json.decode(facts)
    except msgspec.DecodeError:
        raise Unavailable("policy", "the input is not JSON") from None

    def word(evidence: dict[str, dict[str, Any] | None]) -> tuple[Reason, ...]:
        named = [control for control in pack.controls if control.name in evidence] if evidence else ()
        return tuple(explain(control, evidence[control.name], decoded_facts) for control in named)

    return word(decision.failed), word(decision.warned)
