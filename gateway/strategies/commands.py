"""What a caller's pause, resume or cancel does to a strategy. Each is safe to repeat."""

from typing import cast

from gateway.journal.records import STRATEGY_CANCELLED, STRATEGY_PAUSED, STRATEGY_RESUMED, Origin
from gateway.refusals import CONFLICT, ROLE_NOT_PERMITTED, Refused
from gateway.strategies.life import Life, Pauser, Terms

# A pause is lifted only by someone who stands at least as high as whoever made it.
_RANKS: dict[str, int] = {"": 0, "kill": 1, "gateway": 1, "agent": 1, "trader": 2, "risk": 3}
_WHO = {"agent": "its agent", "trader": "the account's owner", "risk": "risk staff"}


def pause(life: Life, origin: Origin, reason: str, now_ms: int) -> None:
    role = origin.caller.role
    _require_unfinished(life, "paused")
    if not life.ending and _RANKS[role] > _RANKS[life.paused_by]:
        life.paused_by, life.note = cast("Pauser", role), f"Paused by {_WHO[role]}."
        life.tell(STRATEGY_PAUSED, now_ms, reason, origin)


def resume(life: Life, origin: Origin, reason: str, now_ms: int, terms: Terms) -> None:
    caller = origin.caller
    _require_unfinished(life, "resumed")
    if life.ending or not life.paused_by:
        return
    if _RANKS[caller.role] < _RANKS[life.paused_by]:
        message = f"It was paused by {_WHO[life.paused_by]}, and this role cannot resume it."
        raise Refused(ROLE_NOT_PERMITTED.because(message, caller.role))
    if caller.role == "agent" and caller.key_id != terms.origin.caller.key_id:
        raise Refused(ROLE_NOT_PERMITTED.because("Only the key that made it, or a person, can resume it."))
    life.paused_by, life.note, life.trouble = "", "", None
    life.since_ms = life.resumed_ms = now_ms
    life.tell(STRATEGY_RESUMED, now_ms, reason, origin)


def cancel(life: Life, origin: Origin, reason: str, now_ms: int, *, with_exits: bool) -> None:
    drops_exits = with_exits and life.guard is not None
    if life.is_closed or (life.ending and not drops_exits):
        return
    if drops_exits:
        life.guard, life.ending = None, None if life.ending == "done" else life.ending
    life.end("cancelled", f"Cancelled by {_WHO[origin.caller.role]}.")
    life.tell(STRATEGY_CANCELLED, now_ms, reason, origin, exits="cancel" if with_exits else "keep")


def _require_unfinished(life: Life, what: str) -> None:
    if life.is_closed:
        message = f"It cannot be {what}: it has ended as {life.state}."
        raise Refused(CONFLICT.because(message, life.state))
