"""A text file's lines."""

from collections.abc import Iterator

from gateway.reference.files import limits
from gateway.reference.records import Unreadable

NOT_UTF8 = "the file is not UTF-8 text; save it as CSV UTF-8"


class Lines:
    def __init__(self, content: bytes) -> None:
        if max(content.count(b"\n"), content.count(b"\r")) > limits.ROWS_MAX:
            raise Unreadable(f"the file is over the limit of {limits.ROWS_MAX:,} lines")
        self._lines = content.splitlines(keepends=True)
        if len(longest := max(self._lines, key=len)) > limits.LINE_BYTES_MAX:
            number = self._lines.index(longest) + 1
            raise Unreadable(f"line {number}: the line is over the limit of {limits.LINE_BYTES_MAX:,} bytes")
        # Without a line ending, nothing shows that the last line is all there.
        self.unended_line = None if content.endswith((b"\n", b"\r")) else len(self._lines)

    def after(self, line: int) -> Iterator[str]:
        try:
            yield from map(bytes.decode, self._lines[line:])
        except UnicodeDecodeError as error:
            raise Unreadable(f"line {self._lines.index(error.object) + 1}: {NOT_UTF8}") from None
