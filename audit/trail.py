"""A writer's own note of how far its chain has got, for the next process to read after a crash.

It is not synced, since it is rewritten with every insert. So it outlives `kill -9`, but not always a power cut.
"""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from audit.record import Mark

# Each note is as long as the last, so one write replaces it.
NOTE_BYTES = 512

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


class Note(msgspec.Struct):
    stored: Mark | None
    # The newest record that has left the process, for ClickHouse or for the spool.
    offered: Mark
    boot: str

    @property
    def is_final(self) -> bool:
        """The machine has stayed up, so no later note can have been lost."""
        return self.boot == _boot() != ""


class Trail:
    def __init__(self, folder: Path, writer: str) -> None:
        self._folder = folder
        self._path = folder / f"{writer}.mark"
        self._boot = _boot()
        self._offered: Mark | None = None

    def note(self, stored: Mark | None, offered: Mark) -> None:
        if not self._offered or offered.seq > self._offered.seq:
            self._offered = offered
        text = msgspec.json.encode(Note(stored, self._offered, self._boot)).ljust(NOTE_BYTES)
        try:
            with os.fdopen(os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o600), "wb", buffering=0) as file:
                file.write(text)
        except OSError:
            # A stale note would make sound records look forged.
            with suppress(OSError):
                self._path.unlink()

    def earlier(self) -> list[Note]:
        """The notes of earlier runs."""
        notes = []
        for path in self._folder.glob("*.mark"):
            with suppress(OSError, ValueError):
                if path != self._path:
                    notes.append(msgspec.json.decode(path.read_bytes(), type=Note))
        return notes

    def forget(self, note: Note) -> None:
        with suppress(OSError):
            (self._folder / f"{note.offered.writer}.mark").unlink()


def _boot() -> str:
    try:
        return _BOOT_ID.read_text("ascii").strip()
    except OSError:
        return ""
