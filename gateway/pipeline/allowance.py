"""What one key may use of something in a second, for work that no rate limit counts."""

import time
from collections.abc import Callable

from gateway.directory.people import Caller

DENIALS_PER_SECOND = 200
DENIALS_AT_ONCE = 400
# Longer than the journal's own timer, so that such a denial causes no insert.
DENIAL_PAUSE_SECONDS = 0.25


class Allowance:
    """A token bucket for each key, kept as the moment at which it will be full again."""

    def __init__(self, per_second: float, at_once: float, now: Callable[[], float]) -> None:
        self._per_second = per_second
        self._grace_seconds = at_once / per_second
        self._now = now
        self._full_at: dict[str, float] = {}

    def wait_seconds(self, key_id: str) -> float:
        """Until the key is within its allowance again."""
        return max(self._full_at.get(key_id, 0) - self._grace_seconds - self._now(), 0)

    def spend(self, key_id: str, amount: float) -> None:
        self._full_at[key_id] = max(self._full_at.get(key_id, 0), self._now()) + amount / self._per_second


class DenialBrake:
    """A denial takes no rate slot, so a program can ask for them as fast as they are answered."""

    def __init__(self, now: Callable[[], float] = time.monotonic) -> None:
        self._allowance = Allowance(DENIALS_PER_SECOND, DENIALS_AT_ONCE, now)

    def pause_for(self, caller: Caller) -> float:
        """How long to hold back the answer to one more denial."""
        if caller.role != "agent":
            return 0
        wait_seconds = self._allowance.wait_seconds(caller.key_id)
        # A debt without bound would outlast the flood.
        if wait_seconds < 2 * DENIAL_PAUSE_SECONDS:
            self._allowance.spend(caller.key_id, 1)
        return DENIAL_PAUSE_SECONDS if wait_seconds else 0
