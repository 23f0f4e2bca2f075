"""A private folder for a file that must be whole before any of it is sent."""

import asyncio
import shutil
from collections.abc import AsyncIterable, AsyncIterator, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from gateway.evidence.columns import Columns
from gateway.evidence.workbook import Sheet, write_workbook
from gateway.offload import offload
from gateway.refusals import TOO_BROAD, Refused

STAGED_BYTES_MAX = 2 << 30
# The journal shares this disk, and no order passes once it is full.
FREE_BYTES_MIN = 1 << 30
# A workbook's rows lie on disk twice more, as XML, before they are compressed.
_GROWTH = 6
_PIECE_BYTES = 1 << 18


class Stage:
    def __init__(self, folder: Path) -> None:
        self.sheets: list[Sheet] = []
        self._folder = folder
        self._bytes = 0

    async def add(self, title: str, columns: Columns, pieces: AsyncIterable[bytes]) -> None:
        """`pieces` are JSON Lines."""
        sheet = Sheet(title, columns, self._folder / f"{len(self.sheets)}.jsonl")
        self.sheets.append(sheet)
        with sheet.rows.open("wb") as file:
            async for piece in pieces:
                self._make_room(len(piece))
                await asyncio.to_thread(file.write, piece)

    async def workbook(self) -> AsyncIterator[bytes]:
        out = self._folder / "book.xlsx"
        await offload(write_workbook, out, self.sheets)
        async for piece in _pieces_of(out):
            yield piece

    async def document(self) -> AsyncIterator[bytes]:
        """One JSON object, with a list of rows for each sheet."""
        for number, sheet in enumerate(self.sheets):
            name = sheet.title.lower().replace(" ", "_")
            yield f'{"]," if number else "{"}"{name}":['.encode()
            held = b""
            async for piece in _pieces_of(sheet.rows):
                yield (held + piece[:-1]).replace(b"\n", b",")
                # Kept back, since the last line break must not become a comma.
                held = piece[-1:]
        yield b"]}\n"

    def _make_room(self, size: int) -> None:
        self._bytes += size
        spare = shutil.disk_usage(self._folder).free - FREE_BYTES_MIN
        if self._bytes > STAGED_BYTES_MAX or self._bytes * _GROWTH > spare:
            message = "The file would be too large to build here. Give a shorter period, or ask for CSV."
            raise Refused(TOO_BROAD.because(message))


@contextmanager
def new_stage(parent: Path) -> Iterator[Stage]:
    with TemporaryDirectory(dir=parent, prefix="export-", ignore_cleanup_errors=True) as folder:
        yield Stage(Path(folder))


async def _pieces_of(path: Path) -> AsyncIterator[bytes]:
    with path.open("rb") as file:
        while piece := await asyncio.to_thread(file.read, _PIECE_BYTES):
            yield piece
