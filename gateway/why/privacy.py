"""What one client's records hold about other accounts."""

from collections.abc import Iterable

from brokers.money import RUPEE
from gateway.journal.records import (
    APPROVAL_EXPIRED,
    APPROVAL_GRANTED,
    APPROVAL_REFUSED,
    APPROVAL_WITHDRAWN,
    DECISION,
    ORDER_UPDATE,
    OUTCOME,
)
from gateway.why.chain import Record

WITHHELD = "Withheld, as it may concern other accounts."

# The firm's totals and caps, and the best opposite order among all the accounts of one PAN.
_SHARED_FACTS = ("firm.", "limits.firm_", "self_trade.")
# A kill's reason can be about anyone, and nothing is known of a kind that is not listed.
_ABOUT_ONE_ORDER = frozenset(
    {DECISION, OUTCOME, ORDER_UPDATE, "unknown_resolved"}
    | {APPROVAL_GRANTED, APPROVAL_REFUSED, APPROVAL_EXPIRED, APPROVAL_WITHDRAWN}
)


def is_shared_fact(path: str) -> bool:
    return f"{path}.".startswith(_SHARED_FACTS)


def reads_shared_facts(paths: Iterable[str]) -> bool:
    return any(map(is_shared_fact, paths))


def is_about_one_order(record: Record) -> bool:
    return record.kind in _ABOUT_ONE_ORDER


def tells_of_others(record: Record) -> bool:
    """Whether its body, which a proof must give whole, would."""
    facts = record.facts
    if not is_about_one_order(record) or (facts.get("self_trade") or {}).get("opposite_price") is not None:
        return True
    firm, own = facts.get("firm") or {}, facts.get("book") or {}
    # Other shares are summed in whole rupees.
    return any(own.get(name) is None or abs(total - own[name]) >= RUPEE for name, total in firm.items())
