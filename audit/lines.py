"""Lines of a file that an editor or a mail program may have saved again."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from typing import BinaryIO

LINE_BYTES_MAX = 64 * 1024 * 1024


def numbered_lines(stream: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Without a byte-order mark, line endings or empty lines. A longer line comes in pieces."""
    number, line = 1, stream.readline(LINE_BYTES_MAX).removeprefix(BOM_UTF8)
    while line:
        if text := line.removesuffix(b"\n").removesuffix(b"\r"):
            yield number, text
        number, line = number + 1, stream.readline(LINE_BYTES_MAX)
