"""By which way a request came in."""

from gateway.journal.records import Origin
from gateway.pipeline.proposal import Proposal

# By these a caller is waiting for the answer.
CALLERS_WAYS = ("rest", "kite", "mcp")


def door_of(origin: Origin) -> str:
    return origin.via or "rest"


def way_of(proposal: Proposal) -> str:
    if proposal.kill_id:
        return "kill"
    if proposal.grant:
        return "approval"
    if proposal.until_ms:
        return "strategy"
    if proposal.square_off or proposal.staff_cancel:
        return "staff"
    return "gateway" if proposal.origin.caller.role == "system" else door_of(proposal.origin)
