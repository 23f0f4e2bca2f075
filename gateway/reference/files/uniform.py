"""A column that must say the same thing on every row."""

from collections.abc import Callable

from gateway.reference.files.cells import BadValue


class Uniform:
    def __init__(self, read: Callable[[str], str]) -> None:
        self._read = read
        self.value = ""

    def __call__(self, cell: str) -> str:
        value = self._read(cell)
        if self.value and value != self.value:
            raise BadValue(f"differs from the earlier rows' {self.value}; load each in a file of its own")
        self.value = value
        return value
