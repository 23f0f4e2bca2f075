"""A circuit breaker for one broker."""

from collections.abc import Callable

FAILURES_TO_OPEN = 5
PROBE_INTERVAL_MS = 1_000


class Breaker:
    """Reads and writes count apart: a broker can serve its books while its order system is down."""

    def __init__(self, clock_ms: Callable[[], int]) -> None:
        self._clock_ms = clock_ms
        self._read_failures = 0
        self._write_failures = 0
        self._next_probe_ms = 0

    def record_read(self, *, answered: bool) -> None:
        self._read_failures = 0 if answered else self._read_failures + 1

    def record_write(self, *, answered: bool) -> None:
        self._write_failures = 0 if answered else self._write_failures + 1
        self._next_probe_ms = self._clock_ms() + PROBE_INTERVAL_MS

    @property
    def problem(self) -> str | None:
        if self._read_failures >= FAILURES_TO_OPEN:
            return f"the last {self._read_failures} reads got no usable answer"
        if self._write_failures >= FAILURES_TO_OPEN and self._clock_ms() < self._next_probe_ms:
            return f"the last {self._write_failures} writes got no usable answer"
        return None

    @property
    def doubt(self) -> str | None:
        """An earlier sign than `problem`: enough to warn staff, not to hold an order back."""
        failing = "reads" if self._read_failures > 1 else "writes" if self._write_failures > 1 else None
        return self.problem or (failing and f"its last {failing} got no usable answer")

    def admit(self) -> str | None:
        """Why a write should not be tried, if so. After a quiet second, one goes through as a probe."""
        problem = self.problem
        if problem is None and self._write_failures >= FAILURES_TO_OPEN:
            self._next_probe_ms = self._clock_ms() + PROBE_INTERVAL_MS
        return problem
