"""Reads a backup's parts in order, and checks that they add up to its manifest."""

import gzip
import tarfile
import zlib
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import IO, NamedTuple

import msgspec

from gateway.backup.envelope import Envelope
from gateway.backup.manifest import DATABASE, END, FORMAT, JOURNAL, MANIFEST, SECRET, BadBackup, Manifest

# A page of the journal, if every record in it were as large as one can be.
PART_BYTES_MAX = 1 << 30


class Part(NamedTuple):
    # Its path in the archive, less the number of the piece.
    name: str
    content: bytes


class _Format(msgspec.Struct):
    format: int


class _Place(msgspec.Struct, gc=False):
    writer: str
    seq: int


_place_of = msgspec.json.Decoder(_Place).decode


def check(envelope: Envelope) -> Manifest:
    """Reads the whole backup, and writes nothing."""
    with closing(parts_of(envelope)) as parts:
        manifest = _manifest_in(next(parts))
        for _ in parts:
            pass
    return manifest


def parts_of(envelope: Envelope) -> Generator[Part]:
    """The manifest comes first. The last step raises if anything that it lists was absent."""
    with envelope.opened() as plain:
        members = _members(plain)
        first = next(members, Part("", b""))
        manifest = _manifest_in(first)
        yield first
        tally = _Tally(manifest)
        for part in members:
            yield tally.take(part)
    tally.require_whole()


def _members(plain: IO[bytes]) -> Iterator[Part]:
    name = "its start"
    try:
        with gzip.open(plain) as unpacked, tarfile.open(fileobj=unpacked, mode="r|") as archive:
            while member := archive.next():
                name, file = member.name, archive.extractfile(member) if member.isfile() else None
                if file is None or member.size > PART_BYTES_MAX:
                    raise tarfile.ReadError
                folder, _, piece = name.rpartition("/")
                yield Part(folder if piece.isdigit() else name, file.read())
                # The library would keep a note of every member.
                archive.members.clear()  # type: ignore[attr-defined]
            while unpacked.read(1 << 20):
                pass
    except (tarfile.TarError, EOFError, zlib.error, gzip.BadGzipFile):
        raise BadBackup(f"The file was decrypted, but is not a whole backup after {name!r}.") from None


def _manifest_in(part: Part) -> Manifest:
    try:
        if part.name == MANIFEST and msgspec.json.decode(part.content, type=_Format).format > FORMAT:
            raise BadBackup(
                "The backup was made by a newer Pehra. Restore it with that version or a later one."
            )
        return msgspec.json.decode(part.content, type=Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise BadBackup("The file was decrypted, but does not start with a backup's manifest.") from None


class _Tally:
    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._last_seqs = {head.writer: head.seq for head in manifest.heads}
        self._records: Counter[str] = Counter()
        self._lines: Counter[str] = Counter()

    def take(self, part: Part) -> Part:
        if part.name == JOURNAL:
            return Part(JOURNAL, b"".join(self._up_to_heads(part.content)))
        self._lines[part.name] += part.content.count(b"\n")
        return part

    def require_whole(self) -> None:
        for head in self._manifest.heads:
            if (found := self._records[head.writer]) < head.rows:
                raise BadBackup(f"The backup has {found} of the {head.rows} records of writer {head.writer}.")
        for table in self._manifest.tables:
            if (found := self._lines[f"{DATABASE}/{table.name}"]) != table.rows:
                raise BadBackup(f"The backup has {found} of the {table.rows} rows of the table {table.name}.")
        for name in (SECRET, END):
            if name not in self._lines:
                raise BadBackup(f"The backup lacks its part {name!r}.")

    def _up_to_heads(self, page: bytes) -> Iterator[bytes]:
        """A row that was stored during the copy may have been caught while the one before it was missed."""
        for row in page.splitlines(keepends=True):
            try:
                place = _place_of(row)
            except (msgspec.DecodeError, UnicodeDecodeError):
                raise BadBackup(f"What follows journal row {self._records.total()} is not a row.") from None
            if place.seq <= self._last_seqs.get(place.writer, 0):
                self._records[place.writer] += 1
                yield row
