"""The reference files that are loaded, as people name them."""

from collections import defaultdict
from typing import NamedTuple

from gateway.directory.directory import Directory
from gateway.reference.datasets import SAMPLE, Dataset
from gateway.reference.freshness import is_current

_NAMES = {
    "ban_list": "F&O ban list",
    "mwpl": "Market-wide position limits",
    "asm_list": "ASM list",
    "deltas": "Option deltas",
}
# These are kept for each date, and only the newest matters here.
_DATED = ("ban_list", "deltas")


class LoadedFile(NamedTuple):
    name: str
    date: str
    rows: int
    is_current: bool
    is_sample: bool


def loaded_files(directory: Directory) -> list[LoadedFile]:
    """Price histories, one for each symbol, make one line under the date of the oldest."""
    today, previous = directory.instruments.today, directory.instruments.previous
    groups: defaultdict[tuple[str, str], list[Dataset]] = defaultdict(list)
    for (kind, scope), dataset in directory.datasets.items():
        groups[kind, "" if kind in (*_DATED, "price_history") else scope].append(dataset)
    files = []
    for (kind, scope), group in sorted(groups.items()):
        by_date = sorted(group, key=lambda each: (each.sha256 != SAMPLE, each.date))
        counted = by_date[-1:] if kind in _DATED else by_date
        name = _NAMES.get(kind) or kind.replace("_", " ").capitalize()
        files.append(
            LoadedFile(
                f"{name} ({scope})" if scope else name,
                min(each.date for each in counted),
                sum(each.rows for each in counted),
                all(is_current(each, today, previous) for each in counted),
                all(each.sha256 == SAMPLE for each in counted),
            )
        )
    return files
