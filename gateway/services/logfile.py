"""The file that takes a service's output."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

LOG_BYTES_MAX = 4 * 1024 * 1024
TAIL_BYTES = 4096
TAIL_LINES = 15


class LogFile:
    def __init__(self, path: Path) -> None:
        self.path = path

    def open_for_child(self) -> BinaryIO:
        # Append mode is what lets `rotate_if_large` truncate the file under a running child.
        return os.fdopen(os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab")

    def rotate_if_large(self) -> None:
        with suppress(OSError):
            if self.path.stat().st_size > LOG_BYTES_MAX:
                # On a full disk the copy fails, and truncating matters all the more.
                with suppress(OSError):
                    shutil.copy(self.path, f"{self.path}.1")
                os.truncate(self.path, 0)

    def tail(self) -> str:
        with suppress(OSError), self.path.open("rb") as file:
            file.seek(max(0, self.path.stat().st_size - TAIL_BYTES))
            if lines := file.read(TAIL_BYTES).decode(errors="replace").splitlines():
                return "\n".join(f"    {line}" for line in lines[-TAIL_LINES:])
        return "    (nothing)"
