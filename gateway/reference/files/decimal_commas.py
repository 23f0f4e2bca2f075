"""Numbers like 1.201,35. A spreadsheet that separates cells with semicolons usually writes them so."""

import re
from collections.abc import Iterable

_GROUPED_BY_POINTS = r"[1-9]\d{0,2}(?:\.\d{3})+"
_NUMBER = re.compile(rf"\s*-?(?:\d+,\d+|{_GROUPED_BY_POINTS}(?:,\d+)?)\s*")
# 1,250 and 1.250 prove nothing, since either mark could be grouping thousands.
_EITHER = re.compile(r"\s*-?[1-9]\d{0,2}[.,]\d{3}\s*")
_WITH_DECIMAL_POINT = re.compile(r"\s*-?[\d,]+\.\d+\s*")


def are_used(rows: Iterable[list[str]]) -> bool:
    """True if some number can be read in no other way, and none has a decimal point."""
    proven = False
    for cells in rows:
        for cell in cells:
            if ("," in cell or "." in cell) and not _EITHER.fullmatch(cell):
                if _WITH_DECIMAL_POINT.fullmatch(cell):
                    return False
                proven = proven or bool(_NUMBER.fullmatch(cell))
    return proven


def to_points(cells: list[str]) -> list[str]:
    return [cell.replace(".", "").replace(",", ".") if _NUMBER.fullmatch(cell) else cell for cell in cells]
