"""Spaces reads out to a broker's limits."""

from asyncio import sleep
from collections import defaultdict, deque
from time import monotonic


class Pacer:
    """Gives each client at most `count` turns in any span of `seconds`."""

    def __init__(self, count: int, seconds: float) -> None:
        self._seconds = seconds
        self._turns: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=count))

    async def wait_for_turn(self, client_id: str) -> None:
        turns = self._turns[client_id]
        now = monotonic()
        turn = max(now, turns[0] + self._seconds) if len(turns) == turns.maxlen else now
        turns.append(turn)
        if turn > now:
            await sleep(turn - now)
