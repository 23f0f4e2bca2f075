"""JSON logs on standard error, written by a thread so that a stalled reader cannot stall an order."""

import logging
import os
import sys
import threading
import time
from collections import Counter, deque
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import structlog
from structlog.typing import EventDict, WrappedLogger

from audit.record import without_tokens

LINES_WAITING_MAX = 50_000
FLUSH_SECONDS = 0.1
REPEAT_SECONDS = 10

_encode = msgspec.json.Encoder(enc_hook=str).encode
_lines: deque[bytes] = deque(maxlen=LINES_WAITING_MAX)
# How often each event was logged for an exception that nothing expected.
faults: Counter[str] = Counter()


def log_plainly(event: str, fields: dict[str, object]) -> None:
    """The line that structlog's `info` would write, at a fraction of the cost. It takes over `fields`."""
    fields["event"], fields["level"], fields["timestamp"] = event, "info", datetime.now(UTC)
    _lines.append(_encode(fields) + b"\n")


class LogSink:
    """Past its bound it drops the oldest lines. The journal is the record; logs are for operators."""

    def __init__(self) -> None:
        self._descriptor = sys.stderr.fileno()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._drain, name="logs", daemon=True)
        self._thread.start()
        self.debug = self.info = self.warning = self.error = self.critical = _lines.append

    def divert_to(self, file: Path) -> None:
        self._descriptor = os.open(file, os.O_WRONLY | os.O_TRUNC | os.O_CREAT, 0o600)

    def close(self) -> None:
        self._closing.set()
        self._thread.join(1)

    def _drain(self) -> None:
        closing = False
        while not closing:
            closing = self._closing.wait(FLUSH_SECONDS)
            text = without_tokens(b"".join(_lines.popleft() for _ in range(len(_lines))))
            with suppress(OSError):
                while text:
                    text = text[os.write(self._descriptor, text) :]


class _LibraryLogs(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._quiet_until: dict[tuple[str, int], float] = {}

    def emit(self, record: logging.LogRecord) -> None:
        # These drivers quote addresses and rows. Their failures reach the log through readiness instead.
        if record.name.startswith(("clickhouse_connect", "urllib3", "sqlalchemy", "psycopg")):
            return
        # The HTTP server warns of each request that it cannot parse, and strangers must not fill the disk.
        source, now = (record.pathname, record.lineno), time.monotonic()
        if record.levelno > logging.WARNING or now >= self._quiet_until.get(source, 0):
            self._quiet_until[source] = now + REPEAT_SECONDS
            structlog.get_logger().warning(record.getMessage(), logger=record.name, exc_info=record.exc_info)


def start_logging() -> LogSink:
    sink = LogSink()
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso", utc=True),
            _count_faults,
            structlog.processors.format_exc_info,
            _render,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
        logger_factory=lambda *_: sink,
        cache_logger_on_first_use=True,
    )
    logging.basicConfig(level=logging.WARNING, handlers=[_LibraryLogs()], force=True)
    return sink


def _count_faults(_logger: WrappedLogger, _level: str, event: EventDict) -> EventDict:
    if event["level"] == "error" and event.get("exc_info"):
        faults[event["event"]] += 1
    return event


def _render(_logger: WrappedLogger, _level: str, event: EventDict) -> bytes:
    return _encode(event) + b"\n"
