"""The faults that are waiting to happen. They live in memory only."""

import asyncio
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from brokers.sim.records import Operation

WriteFaultKind = Literal[
    "drop_reply",
    "empty_body",
    "timeout_400",
    "reject",
    "html",
    "null_data",
    "truncated",
    "hang",
    "lost",
    "late_reject",
    "slow_cancel",
    "ignored",
    "rate_limit",
    "redirect",
]
ReadFaultKind = Literal["error", "html", "null_data", "hang", "stale", "wrong_instrument"]

DEFAULT_SECONDS = {"timeout_400": 8.0, "hang": 30.0, "late_reject": 0.3, "slow_cancel": 2.0}
NOT_APPLIED: frozenset[WriteFaultKind] = frozenset({"reject", "lost", "rate_limit"})
_ONLY_FOR: dict[WriteFaultKind, tuple[Operation, ...]] = {
    "late_reject": ("place",),
    "slow_cancel": ("cancel",),
    "ignored": ("modify", "cancel"),
}


@dataclass(slots=True)
class WriteFault:
    kind: WriteFaultKind
    client: str | None
    count: int
    seconds: float

    def suits(self, client: str, op: Operation) -> bool:
        return self.client in (None, client) and op in _ONLY_FOR.get(self.kind, (op,))


@dataclass(slots=True)
class ReadFault:
    kind: ReadFaultKind
    client: str | None
    path: str | None
    seconds: float
    lifted: asyncio.Event = field(default_factory=asyncio.Event)
    _reads: Counter[str] = field(default_factory=Counter)

    def is_second_read(self, client: str) -> bool:
        self._reads[client] += 1
        return self._reads[client] % 2 == 0


class Faults:
    """A `client` or `path` of None stands for all of them."""

    def __init__(self) -> None:
        self._writes: list[WriteFault] = []
        self._reads: list[ReadFault] = []
        self._pushes: dict[str | None, bool] = {}

    def queue_write(self, fault: WriteFault) -> None:
        self._writes.append(fault)

    def take_write(self, client: str, op: Operation) -> WriteFault | None:
        for index, fault in enumerate(self._writes):
            if fault.suits(client, op):
                fault.count -= 1
                if not fault.count:
                    del self._writes[index]
                return fault
        return None

    def spoil_reads(self, fault: ReadFault) -> None:
        self.mend_reads(fault.client, fault.path)
        self._reads.append(fault)

    def mend_reads(self, client: str | None, path: str | None) -> None:
        for fault in self._reads:
            if client in (None, fault.client) and path in (None, fault.path):
                fault.lifted.set()
        self._reads = [fault for fault in self._reads if not fault.lifted.is_set()]

    def for_read(self, client: str, path: str) -> ReadFault | None:
        for fault in reversed(self._reads):
            if fault.client in (None, client) and fault.path in (None, path):
                return fault
        return None

    def set_pushes(self, client: str | None, *, enabled: bool) -> None:
        if client is None:
            self._pushes.clear()
        self._pushes[client] = enabled

    def allows_pushes(self, client: str) -> bool:
        return self._pushes.get(client, self._pushes.get(None, True))

    def clear(self) -> None:
        self._writes.clear()
        self.mend_reads(None, None)
        self._pushes.clear()
