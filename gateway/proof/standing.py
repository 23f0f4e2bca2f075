"""Where the checkpoints and the writers stand at one moment."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self

from sqlalchemy import Connection, select

from audit.checkpoint import ORIGIN, Checkpoint
from audit.instants import EPOCH
from audit.record import Mark
from audit.signed import Signed, read_signed
from audit.verify import BrokenChain
from gateway.directory.tables import journal_writers
from gateway.directory.vault import Vault
from gateway.proof import shelf, tables
from gateway.proof.signing_key import SigningKey


@dataclass(frozen=True)
class Standing:
    key: SigningKey
    newest: Signed[Checkpoint] | None
    # For each writer: its newest signed record, its own word on its newest, and the last that it can have made.
    heads: dict[str, Mark]
    marks: dict[str, Mark]
    ends: dict[str, int]

    @classmethod
    def read(cls, connection: Connection, vault: Vault) -> Self:
        """Makes the first key if there is none."""
        shelf.take_turn(connection)
        line, key = shelf.newest_line(connection), SigningKey.read(connection, vault)
        if key is None:
            if line is not None:
                raise BrokenChain("the signing key is gone from the database")
            key = SigningKey.following([])
            key.store(connection, vault)
        newest = None if line is None else read_signed(line, Checkpoint)
        if newest and (newest.said.key not in key.line or newest.said.next_key != key.public):
            raise BrokenChain(f"checkpoint {newest.said.number} was not signed with this install's key")
        writers = connection.execute(select(tables.writers)).all()
        return cls(
            key,
            newest,
            {mark.writer: mark for mark in shelf.marks_in(writers)},
            {mark.writer: mark for mark in shelf.marks_in(connection.execute(select(journal_writers)).all())},
            {row.writer: row.ends for row in writers if row.ends is not None},
        )

    @property
    def number(self) -> int:
        return self.newest.said.number if self.newest else 0

    @property
    def expired_before(self) -> datetime | None:
        return self.newest.said.expired_before if self.newest else None

    def head(self, writer: str) -> Mark:
        return self.heads.get(writer) or Mark(EPOCH, writer, 0, ORIGIN)

    def has_open_writers(self, but_for: str) -> bool:
        return bool(self.heads.keys() - self.ends.keys() - {but_for})

    def knows(self, writer: str) -> bool:
        """A journal from before checkpoints may have writers that never left a mark."""
        return writer in self.heads or writer in self.marks or self.newest is None

    def with_marks(self, writer: str, own: Mark | None, noted: Iterable[Mark]) -> Self:
        """What a writer holds itself outranks the database's copy. A note left by another install is ignored."""
        marks = {name: mark for name, mark in self.marks.items() if name != writer}
        for mark in [*noted, *([own] if own else [])]:
            if mark.writer in self.heads and mark.seq >= marks.get(mark.writer, mark).seq:
                marks[mark.writer] = mark
        return replace(self, marks=marks)

    def awaits_marks(self, tips: Mapping[str, int]) -> bool:
        """Some writer has yet to vouch for its newest records, and may be about to."""
        return any(
            min(tip, self.ends.get(writer, tip)) > max(head.seq, self.marks.get(writer, head).seq)
            for writer, tip in tips.items()
            if (head := self.heads.get(writer))
        )
