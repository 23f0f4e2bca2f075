"""What a check of the live journal found."""

from datetime import datetime

from audit.findings import BadRecord, Findings

__all__ = ["BadRecord", "Verification"]


class Verification(Findings, frozen=True, kw_only=True):
    at: datetime
    # The period that was asked for. The check covers each span that reaches into it.
    since: datetime | None = None
    before: datetime | None = None

    def covers(self, other: "Verification") -> bool:
        from_before = self.since is None or (other.since is not None and self.since <= other.since)
        return from_before and (
            self.before is None or (other.before is not None and other.before <= self.before)
        )
