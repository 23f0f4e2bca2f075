"""Only so many requests are decided at once. The rest wait where they cost nothing, and no allow is ageing."""

import asyncio
from collections import deque

from gateway.pipeline.fair_line import FairLine
from gateway.pipeline.triage import Urgency

# Enough to keep the processor busy. No seat is held during a wait for the journal or a broker.
SEATS = 64
# All who are seated share the processor, exits too. So there are fewer seats while decisions take longer than this.
DECISION_SECONDS_AIM = 0.1
SEATS_MIN = 16

WAIT_SECONDS_AIM = 0.5
# However slow the machine, so many may wait.
LINE_MIN = 256
# Beyond the aim, for clients who ask little. This is what lets the market's open in.
BURST = 1_500
# So those clients can have half of all that is served, for as long as an overload lasts.
BURST_REGAINED_PER_CALL = 0.5


class Seats:
    def __init__(self) -> None:
        self.taken = 0
        self._for_new = SEATS
        # When a request last found every seat taken.
        self.full_at = float("-inf")
        self._lines = tuple(FairLine() for _ in Urgency)
        self._called_at: deque[float] = deque()
        self._burst_left: float = BURST

    @property
    def waiting(self) -> int:
        return sum(line.length for line in self._lines)

    def has_room(self, client_id: str, now: float) -> bool:
        """Whether a new order would be seated in time, at the pace at which the line has really moved."""
        line = self._lines[Urgency.NEW]
        return line.length < LINE_MIN or line.ahead_of(client_id) < max(LINE_MIN, self._called_lately(now))

    def makes_room(self, client_id: str) -> bool:
        """For a client that asks little. It uses up a place of the burst."""
        if self._burst_left < 1 or self._lines[Urgency.NEW].ahead_of(client_id) > LINE_MIN + BURST + SEATS:
            return False
        self._burst_left -= 1
        return True

    async def take(self, client_id: str, urgency: Urgency, now: float) -> None:
        line = self._lines[urgency]
        if self.taken >= self._seats_for(urgency):
            self.full_at = now
        elif client_id not in line:
            line.sit(client_id)
            self.taken += 1
            return
        call = line.join(client_id)
        try:
            await call
        except asyncio.CancelledError:
            if not call.cancelled():
                self.give_up(client_id, urgency, now)
            raise

    def give_up(self, client_id: str, urgency: Urgency, now: float) -> None:
        self._lines[urgency].rise(client_id)
        self.taken -= 1
        for each, line in enumerate(self._lines):
            while line.round and self.taken < self._seats_for(each) and line.call_next():
                self.taken += 1
                if each == Urgency.NEW:
                    self._note_call(now, is_last=not line.round)

    def note_decision(self, seconds: float) -> None:
        if seconds > DECISION_SECONDS_AIM:
            self._for_new = max(self._for_new - 1, SEATS_MIN)
        elif self._for_new < SEATS:
            self._for_new += 1

    def _seats_for(self, urgency: int) -> int:
        """Urgent requests have seats to spare, so they never wait for a new order to rise."""
        return self._for_new if urgency == Urgency.NEW else 2 * SEATS

    def _note_call(self, now: float, *, is_last: bool) -> None:
        self._called_lately(now)
        self._called_at.append(now)
        self._burst_left = BURST if is_last else min(self._burst_left + BURST_REGAINED_PER_CALL, BURST)

    def _called_lately(self, now: float) -> int:
        while self._called_at and self._called_at[0] <= now - WAIT_SECONDS_AIM:
            self._called_at.popleft()
        return len(self._called_at)
