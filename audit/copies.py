"""Checkpoints kept beyond the operator's reach. They show up a history that was signed a second time."""

from datetime import datetime
from pathlib import Path

from audit.checkpoint import Checkpoint
from audit.lines import numbered_lines
from audit.signed import Signed, read_signed
from audit.verify import BrokenChain

# A restored install's copies go to a folder of their own, whose name starts with this.
RESTORED = "restored-"


class Copies:
    """The copies of one install's checkpoints, from a file or from a folder's `.jsonl` files."""

    def __init__(self, path: Path, install_id: str) -> None:
        self.newest = 0
        self.matched = 0
        self._copies: dict[int, tuple[str, datetime]] = {}
        for file in _files_in(path) if path.is_dir() else [path]:
            self._read(file, install_id)

    def compare(self, signed: Signed[Checkpoint]) -> None:
        if copy := self._copies.get(signed.said.number):
            if copy[0] != signed.digest:
                raise BrokenChain(
                    f"checkpoint {signed.said.number} differs from its copy: history was rewritten or restored"
                )
            self.matched += 1

    def refuse_later_than(self, number: int, made_before: datetime | None = None) -> None:
        for later, (_, at) in self._copies.items():
            if later > number and (made_before is None or at < made_before):
                raise BrokenChain(
                    f"checkpoint {later} is among the copies but not here: history was cut back or restored"
                )

    def _read(self, file: Path, install_id: str) -> None:
        with file.open("rb") as stream:
            for number, line in numbered_lines(stream):
                try:
                    copy = read_signed(line, Checkpoint, is_trusted=True)
                except BrokenChain as broken:
                    raise BrokenChain(f"in the copy {file.name}, line {number}: {broken}") from None
                if copy.said.install_id == install_id:
                    self._add(copy)

    def _add(self, copy: Signed[Checkpoint]) -> None:
        number = copy.said.number
        if self._copies.setdefault(number, (copy.digest, copy.said.at))[0] != copy.digest:
            raise BrokenChain(
                f"the copies hold two different checkpoints {number}: history was rewritten or restored"
            )
        self.newest = max(self.newest, number)


def _files_in(folder: Path) -> list[Path]:
    files = sorted(folder.rglob("*.jsonl"))
    return [file for file in files if not file.relative_to(folder).parts[0].startswith(RESTORED)]


def copies_in(folder: Path, install_id: str) -> Copies | None:
    try:
        return Copies(folder, install_id)
    except OSError:
        # The copier reports a folder that is out of reach.
        return None
