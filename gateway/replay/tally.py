"""What a replay found. Its size depends on the clients and codes, and not on the number of decisions."""

from collections import Counter
from typing import Any, Literal, TypeAlias

from msgspec import Struct, field, to_builtins

# `flipped` has another verdict, and `reasons_changed` the same one for other reasons.
Finding: TypeAlias = Literal["agreed", "flipped", "reasons_changed", "unjudged", "failed", "without_input"]
Group: TypeAlias = tuple[str, str, str, str]


class Example(Struct):
    finding: Finding
    decision_id: str = ""
    at: str = ""
    client_id: str = ""
    order_id: str = ""
    symbol: str = ""
    was: str = ""
    was_codes: list[str] = []
    now: str = ""
    now_codes: list[str] = []
    missing_facts: list[str] = []
    problem: str = ""

    @property
    def telling_codes(self) -> list[str]:
        """The reasons that would be new, or else those that would be gone."""
        added = [code for code in self.now_codes if code not in self.was_codes]
        return added or [code for code in self.was_codes if code not in self.now_codes] or [""]


class Tally(Struct):
    counts: Counter[Finding] = field(default_factory=Counter)
    # By client, recorded verdict, new verdict and reason code.
    flips: Counter[Group] = field(default_factory=Counter)
    missing_facts: Counter[str] = field(default_factory=Counter)
    problems: Counter[str] = field(default_factory=Counter)
    examples: list[Example] = []

    def note(self, found: Example) -> None:
        self.counts[found.finding] += 1
        self.examples.append(found)
        self.missing_facts.update(found.missing_facts)
        if found.problem:
            self.problems[found.problem] += 1
        if found.finding == "flipped":
            self.flips.update((found.client_id, found.was, found.now, code) for code in found.telling_codes)

    def add(self, other: "Tally", examples_max: int) -> None:
        """Each finding has its own room for examples, so that a common one cannot hide a flip."""
        room = {finding: examples_max - self.counts[finding] for finding in other.counts}
        for example in other.examples:
            if room[example.finding] > 0:
                room[example.finding] -= 1
                self.examples.append(example)
        self.counts.update(other.counts)
        self.flips.update(other.flips)
        self.missing_facts.update(other.missing_facts)
        self.problems.update(other.problems)

    def report(self) -> dict[str, Any]:
        counts = self.counts
        return {
            "replayed": counts["agreed"] + counts["flipped"] + counts["reasons_changed"],
            "changed": counts["flipped"] + counts["reasons_changed"],
            **{name: counts[name] for name in _FINDINGS},
            "flips": [
                {"client_id": client_id, "was": was, "now": now, "code": code, "count": count}
                for (client_id, was, now, code), count in sorted(self.flips.items())
            ],
            "missing_facts": dict(self.missing_facts.most_common()),
            "problems": dict(self.problems.most_common()),
            "examples": to_builtins(self.examples),
        }

    @classmethod
    def of_report(cls, report: dict[str, Any]) -> "Tally":
        flips = {
            (row["client_id"], row["was"], row["now"], row["code"]): row["count"] for row in report["flips"]
        }
        return cls(
            Counter({name: report[name] for name in _FINDINGS}),
            Counter(flips),
            Counter(report["missing_facts"]),
            Counter(report["problems"]),
            [Example(**example) for example in report["examples"]],
        )


_FINDINGS: tuple[Finding, ...] = (
    "agreed",
    "flipped",
    "reasons_changed",
    "unjudged",
    "failed",
    "without_input",
)
