"""A JSON array of flat objects."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import msgspec

from gateway.reference.files import limits
from gateway.reference.files.table import Cell, Table
from gateway.reference.records import Unreadable


class JsonTable(Table):
    def __init__(self, content: bytes, first_line: Callable[[], int] = lambda: 1) -> None:
        super().__init__()
        if content.count(b"{") > limits.ROWS_MAX:
            raise Unreadable(f"the file is over the limit of {limits.ROWS_MAX:,} records")
        self._content = content
        self._first_line = first_line
        self._record = 1

    def has(self, *names: str) -> bool:
        """Keys vary between objects, so this looks at all of the file's beginning."""
        head = self._content[: limits.LINE_BYTES_MAX]
        return all(f'"{name}"'.encode() in head for name in names)

    def place(self) -> str:
        opening = next(islice(re.finditer(b"{", self._content), self._record - 1, None), None)
        line = self._first_line() + self._content.count(b"\n", 0, opening.start() if opening else None)
        # Brokers publish the whole array on one line.
        return f"line {line}, record {self._record}"

    def _cells(self, names: Sequence[str]) -> Iterator[Sequence[Cell]]:
        objects = self._decode(names)
        # Each object is let go once it is read, so that the records can take its memory.
        objects.reverse()
        for self._record in range(1, len(objects) + 1):
            yield msgspec.structs.astuple(objects.pop())

    def _all_cells(self, names: Sequence[str]) -> Iterable[str]:
        return (str(cell) for entry in self._decode(names) for cell in msgspec.structs.astuple(entry))

    def _decode(self, names: Sequence[str]) -> list[msgspec.Struct]:
        cell: Any = Cell
        entry: Any = msgspec.defstruct("Entry", [(name, cell, None) for name in names], gc=False)
        try:
            objects: list[msgspec.Struct] = decode_json(self._content, list[entry])
        except msgspec.ValidationError as error:
            index = re.search(r"\$\[(\d+)\]", str(error))
            self._record = int(index[1]) + 1 if index else 1
            raise self.refusal(str(error)) from None
        return objects


def decode_json(content: bytes, shape: Any) -> Any:
    """Refuses what is not JSON. JSON of another shape raises msgspec's ValidationError."""
    try:
        return msgspec.json.decode(content, type=shape)
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError as error:
        offset = re.search(r"\(byte (\d+)\)", str(error))
        line = content.count(b"\n", 0, int(offset[1]) if offset else len(content) - 1) + 1
        raise Unreadable(f"line {line}: the JSON is damaged or cut off ({error})") from None
    except UnicodeDecodeError:
        raise Unreadable("the file is not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise Unreadable("the JSON is nested too deeply to be a reference file") from None
