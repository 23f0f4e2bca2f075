"""G8, at the end of a run: the whole journal verifies against its checkpoints, and replays unchanged."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from gateway.drill.calls import Calls, Reply
from gateway.drill.oracle.evidence import Breach, Kind, Stored
from gateway.drill.rig.base import Rig
from gateway.drill.waiting import NO_ANSWER

_UNANSWERED = Reply(0, {"reasons": [{"code": "no answer"}]}, {})


class _Heading(msgspec.Struct):
    kind: str
    decision_id: str = ""


@dataclass(frozen=True)
class Hindsight:
    verification: Reply
    # Whether a scenario emptied the journal, and had staff accept the loss.
    was_emptied: bool
    replay: Reply
    replayed_at: float

    @classmethod
    async def of(cls, rig: Rig) -> "Hindsight":
        verification = await _ask(rig.calls[0], "/v1/audit/verify")
        was_emptied, replayed_at = await rig.put_back_lost_records(), time.time()
        return cls(verification, was_emptied, await _ask(rig.calls[-1], "/v1/policy/replays"), replayed_at)

    def breaches(self, records: Sequence[Stored]) -> list[Breach]:
        return [
            *(Breach(Kind.NOT_VERIFIED, "", detail) for detail in self._faults_of_verification()),
            *(Breach(Kind.NOT_REPLAYED, "", detail) for detail in self._faults_of_replay(records)),
        ]

    def _faults_of_verification(self) -> Iterator[str]:
        found = self.verification.body
        if "ok" not in found:
            yield f"the journal could not be verified: {found.get('reasons')}"
        elif found["first_bad"] or not found["records"] or not (found["ok"] or self.was_emptied):
            yield found["summary"]

    def _faults_of_replay(self, records: Sequence[Stored]) -> Iterator[str]:
        report: dict[str, Any] = self.replay.body
        if "replayed" not in report:
            yield f"the journal could not be replayed: {report.get('reasons')}"
            return
        for each in report["examples"]:
            now = each["problem"] or f"it is now {each['now']} {each['now_codes']}"
            yield f"decision {each['decision_id']} was {each['was']} {each['was_codes']}: {now}"
        headings = (
            msgspec.json.decode(row.body, type=_Heading) for row in records if row.stored < self.replayed_at
        )
        stored = len({each.decision_id for each in headings if each.kind == "decision"})
        if (seen := report["replayed"] + report["failed"] + report["without_input"]) < stored:
            yield f"the replay saw {seen} of the journal's {stored} decisions"


async def _ask(gateway: Calls, path: str) -> Reply:
    try:
        return await gateway.call("compliance", "POST", path)
    except NO_ANSWER:
        return _UNANSWERED
