"""A table in memory, kept current by reading only the rows that have changed."""

from dataclasses import dataclass, field
from typing import Generic, TypeVar

from sqlalchemy import Connection, select

from gateway.directory.directory import Directory
from gateway.directory.followed import Followed
from gateway.directory.tables import revisions
from gateway.keys.rows import Stored

Row = TypeVar("Row", bound=Stored)


@dataclass(frozen=True)
class Mirror(Generic[Row]):
    kind: type[Row]
    by_id: dict[str, Row] = field(default_factory=dict)
    by_hash: dict[str, Row] = field(default_factory=dict)
    revision: int = -1
    removals: int = 0

    def caught_up(self, connection: Connection) -> "Mirror[Row]":
        table = self.kind.table
        sections = table.name, f"{table.name} removals"
        counting = select(revisions).where(revisions.c.section.in_(sections))
        counts: dict[str, int] = dict(connection.execute(counting).all())
        revision, removals = (counts.get(section, 0) for section in sections)
        # A deleted row leaves nothing to read, and a count goes back only if the database did.
        known = self if removals == self.removals and revision >= self.revision else Mirror(self.kind)
        changed = self.kind.read(connection, table.c.revision > known.revision)
        by_hash = known.by_hash.copy()
        for row_id in changed.keys() & known.by_id.keys():
            for digest in known.by_id[row_id].hashes:
                by_hash.pop(digest, None)
        by_hash.update((digest, row) for row in changed.values() for digest in row.hashes)
        return Mirror(self.kind, known.by_id | changed, by_hash, revision, removals)


def mirror(directory: Directory, kind: type[Row]) -> Followed[Mirror[Row]]:
    followed: Followed[Mirror[Row]] = directory.follow(
        kind.table, lambda connection: followed.value.caught_up(connection), Mirror(kind)
    )
    return followed
