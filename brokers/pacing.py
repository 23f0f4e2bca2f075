"""Spaces reads out to a broker's limits."""

from asyncio import CancelledError, sleep
from collections import defaultdict
from contextlib import suppress
from time import monotonic

from brokers.abilities import Rate
from brokers.errors import BrokerError, ReadFailed

QUOTA_WAIT_SECONDS_MAX = 5


class Pacer:
    """Gives each client at most `count` turns in any span of `seconds`, and keeps within longer `quotas`."""

    def __init__(self, count: int, seconds: float, *quotas: Rate) -> None:
        self._count = count
        self._seconds = seconds
        self._quotas = quotas
        self._memory_seconds = max([seconds, *(quota.seconds for quota in quotas)])
        self._turns: defaultdict[str, list[float]] = defaultdict(list)

    async def wait_for_turn(self, client_id: str) -> None:
        """Raises `ReadFailed` at once if a quota is spent, rather than wait out a minute or an hour."""
        turns, now = self._turns[client_id], monotonic()
        while turns and turns[0] + self._memory_seconds <= now:
            del turns[0]
        turn = self._next_turn(turns, now)
        turns.append(turn)
        if turn <= now:
            return
        try:
            await sleep(turn - now)
        except CancelledError:
            # Otherwise callers that time out would push the queue back without end.
            with suppress(ValueError):
                turns.remove(turn)
            raise

    def _next_turn(self, turns: list[float], now: float) -> float:
        turn = max(now, turns[-1] if turns else now, _free_at(turns, self._count, self._seconds))
        for quota in self._quotas:
            free_at = _free_at(turns, quota.count, quota.seconds)
            if free_at > now + QUOTA_WAIT_SECONDS_MAX:
                message = f"the broker allows {quota.count} such reads in {quota.seconds} seconds"
                raise ReadFailed(BrokerError("RATE_LIMITED", message))
            turn = max(turn, free_at)
        return turn


def _free_at(turns: list[float], count: int, seconds: float) -> float:
    return turns[-count] + seconds if len(turns) >= count else 0
