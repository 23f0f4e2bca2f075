"""A copy on local disk of the rows that wait for ClickHouse, so that they outlive the process."""

from contextlib import suppress
from pathlib import Path

from audit.record import mark_of
from audit.trail import Trail


class Spool:
    """Rows are already sealed, so inserting one twice is harmless."""

    def __init__(self, folder: Path, writer: str) -> None:
        folder.mkdir(mode=0o700, exist_ok=True)
        self.trail = Trail(folder, writer)
        self._folder = folder
        self._path = folder / f"{writer}.jsonl"
        self._broken = False

    def leftovers(self) -> list[bytes]:
        """Rows of earlier runs. A damaged one is left out, or ClickHouse would refuse every insert with it."""
        files = sorted(self._folder.glob("*.jsonl"))
        lines = (line for path in files for line in path.read_bytes().splitlines(keepends=True))
        return [line for line in lines if _is_whole(line)]

    def add(self, rows: list[bytes]) -> None:
        # After a failed write, later rows would leave a hole in the chain. They still wait in memory.
        if self._broken:
            return
        try:
            with self._path.open("ab") as file:
                file.writelines(rows)
        except OSError:
            self._broken = True

    def size(self) -> int:
        return sum(path.stat().st_size for path in self._folder.glob("*.jsonl"))

    def clear(self) -> None:
        with suppress(OSError):
            for path in self._folder.glob("*.jsonl"):
                path.unlink()
            self._broken = False


def _is_whole(line: bytes) -> bool:
    try:
        mark_of(line)
        line.decode()
    except ValueError:
        return False
    return line.endswith(b"\n")
