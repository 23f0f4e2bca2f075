"""What the supervisor needs to know about a program."""

import signal
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field

Probe = Callable[[], Awaitable[bool]]
RunToEnd = Callable[[Sequence[str]], Awaitable[None]]


@dataclass(frozen=True)
class Service:
    name: str
    argv: Sequence[str]
    is_ready: Probe
    stop_signal: signal.Signals = signal.SIGTERM
    # Sent by the kernel when the gateway dies without stopping it.
    orphan_signal: signal.Signals = signal.SIGKILL
    ready_timeout_s: float = 60.0
    environment: Mapping[str, str] = field(default_factory=dict)
    # The account to switch to, for a program that refuses to run as root.
    user: str | None = None
    # Runs before the first spawn only, and is handed a way to run commands as the service would be run.
    set_up: Callable[[RunToEnd], Awaitable[None]] | None = None
    # Removes what a crashed run leaves behind. Runs in a thread, before each spawn and after the last stop.
    clear_remains: Callable[[], None] | None = None
