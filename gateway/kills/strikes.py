"""Counts the signs of a runaway program, for each API key."""

from collections import Counter, defaultdict

from gateway.approvals.refusals import QUEUE_FULL
from gateway.clock import Clock
from gateway.directory.people import Caller
from gateway.live.store import Script, Store
from gateway.pipeline.answers import RATE_EXCEEDED, Answer
from gateway.refusals import KEY_REUSED, OVERLOADED, TOO_MANY_TRIES
from killswitch.triggers import RUNAWAY_WINDOW_SECONDS

_KINDS = {
    **dict.fromkeys((RATE_EXCEEDED, QUEUE_FULL.code, TOO_MANY_TRIES.code, OVERLOADED.code), "rate_denials"),
    **dict.fromkeys(("DUPLICATE_ORDER", KEY_REUSED.code), "repeats"),
}
_STRIKES = Script("strikes", list[tuple[int, str, int]])


class Strikes:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._store = store
        self._clock = clock
        self._unshared: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def judge(self, caller: Caller, answer: Answer) -> None:
        if caller.role != "agent" or not answer.reasons:
            return
        if answer.status == "rejected":
            self.add(caller.key_id, "rejections")
        elif kind := next((_KINDS[each.code] for each in answer.reasons if each.code in _KINDS), None):
            self.add(caller.key_id, kind)

    def add(self, key_id: str, kind: str) -> None:
        self._unshared[key_id][f"{self._clock.now_ms() // 1000} {kind}"] += 1

    async def share(self) -> dict[str, dict[tuple[int, str], int]]:
        """For each key with new strikes, every process's count in the window, by second and kind."""
        unshared, self._unshared = self._unshared, defaultdict(Counter)
        windows = {}
        for key_id, counts in unshared.items():
            pairs = (word for pair in counts.items() for word in pair)
            window = await self._store.run(_STRIKES, key_id, RUNAWAY_WINDOW_SECONDS, *pairs)
            windows[key_id] = {(second, kind): count for second, kind, count in window}
        return windows

    async def forget(self, key_id: str) -> None:
        await self._store.run(_STRIKES, key_id, RUNAWAY_WINDOW_SECONDS)
