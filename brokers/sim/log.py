"""The append-only file that lets the broker outlive `kill -9`."""

import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from brokers.sim.records import Record


class LogUnusable(Exception):
    """The log is damaged, or another process is writing it."""


class Log:
    """One line holds all the records of one change, so a torn line loses that change whole."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._encoder = msgspec.json.Encoder()
        self._descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise LogUnusable(f"another simulated broker is using {path}") from None

    def replay(self) -> Iterator[Record]:
        decoder = msgspec.json.Decoder(list[Record])
        intact_bytes = 0
        with self._path.open("rb") as lines:
            for number, line in enumerate(lines, start=1):
                if not line.endswith(b"\n"):
                    # Left in place, the torn end would run into the next line written.
                    os.ftruncate(self._descriptor, intact_bytes)
                    return
                try:
                    yield from decoder.decode(line)
                except msgspec.DecodeError as error:
                    raise LogUnusable(f"line {number} of {self._path} is damaged: {error}") from error
                intact_bytes += len(line)

    def append(self, records: list[Record]) -> None:
        unwritten = self._encoder.encode(records) + b"\n"
        try:
            while unwritten:
                unwritten = unwritten[os.write(self._descriptor, unwritten) :]
        except OSError as error:
            # Memory is now ahead of the log, and an oracle that may forget is worse than none.
            raise SystemExit(f"The simulated broker cannot write {self._path}: {error}") from error

    def close(self) -> None:
        os.close(self._descriptor)
