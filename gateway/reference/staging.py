"""Works out what loading a file would store, and whether it may. It runs in a process of its own.

`python -m gateway.reference.staging` reads a `Job` on standard input, and writes a `Staged` or a `Refusal`.
"""

import hashlib
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from gateway.reference import closes, doubts
from gateway.reference.datasets import Dataset, Datasets
from gateway.reference.dropped import dropped_by
from gateway.reference.files import read_file
from gateway.reference.freshness import is_current
from gateway.reference.master_index import master_dataset
from gateway.reference.records import Bar, Holiday, Kind, Parsed, Unreadable

EXAMPLES_MAX = 8
# Every segment has had more than this in a year.
HOLIDAYS_USUAL_MIN = 8


class Job(Struct):
    path: str
    name: str
    today: str
    previous: str
    stored: list[Dataset]
    own_underlyings: list[str]
    symbol: str = ""
    allow_shrink: bool = False
    master_of: str = ""


class Difference(Struct):
    scope: str
    date: str
    rows_before: int
    rows: int
    added: int
    removed: int
    changed: int
    examples: list[str]


class Preview(Struct):
    kind: Kind
    rows: int
    sha256: str
    changes: list[Difference]
    notes: list[str]


class Staged(Struct, tag=True):
    preview: Preview
    datasets: list[Dataset]


class Refusal(Struct, tag=True):
    message: str


def stage(content: bytes, job: Job) -> Staged:
    parsed, sha256 = read_file(content, job.name), hashlib.sha256(content).hexdigest()
    stored: Datasets = {(each.kind, each.scope): each for each in job.stored}
    notes = list(parsed.notes)
    if job.master_of and (parsed.kind, parsed.source) != ("instrument_master", job.master_of):
        raise Unreadable(f"It is not an instrument master of {job.master_of}.")
    doubts.check_date(parsed, job.today, job.previous)
    doubts.check_last_name(content, parsed, stored, job.own_underlyings)
    datasets = list(_datasets(parsed, sha256, job, stored, notes))
    for new in datasets:
        if old := stored.get((new.kind, new.scope)):
            doubts.check_not_older(old, new, job.today, job.previous)
            if not job.allow_shrink:
                doubts.check_size(old, new)
    own_kind = [new for new in datasets if new.kind == parsed.kind]
    if stale := [new.date for new in own_kind if not is_current(new, job.today, job.previous)]:
        notes.append(f"It dates from {min(stale)} at the latest, so it is stale already.")
    changes = [_difference(stored.get((new.kind, new.scope)), new) for new in own_kind]
    return Staged(Preview(parsed.kind, parsed.rows, sha256, changes, notes), datasets)


def _datasets(parsed: Parsed, sha256: str, job: Job, stored: Datasets, notes: list[str]) -> Iterator[Dataset]:
    kind, date = parsed.kind, parsed.date or job.today
    records: Any = parsed.records
    match kind:
        case "ban_list" | "deltas":
            if date > job.today:
                notes.append(f"It waits for its date, {date}.")
            yield Dataset.of(kind, date, date, sha256, records)
        case "holidays":
            yield from _years(records, date, sha256, notes)
        case "instrument_master":
            date = doubts.date_of_master(records, job.today)
            for exchange, rows in _grouped(records, lambda row: row.exchange).items():
                yield (master := master_dataset(f"{parsed.source}:{exchange}", date, sha256, rows))
                if dropped := dropped_by(master, stored, job.today):
                    yield dropped
        case "price_history":
            yield from _histories(records, sha256, job, stored, notes)
        case "bhavcopy":
            yield Dataset.of(kind, parsed.source, date, sha256, records)
            extended = closes.extended_by(stored, parsed.source, date, records, sha256)
            notes.append(f"The day's close is added to {len(extended)} loaded price histories.")
            yield from extended
        case _:
            yield Dataset.of(kind, "", date, sha256, records)


def _years(holidays: Sequence[Holiday], date: str, sha256: str, notes: list[str]) -> Iterator[Dataset]:
    for scope, days in _grouped(holidays, lambda day: f"{day.segment}:{day.date[:4]}").items():
        if len(days) < HOLIDAYS_USUAL_MIN:
            notes.append(f"It lists only {len(days)} for {scope}, and is taken to cover that whole year.")
        yield Dataset.of("holidays", scope, date, sha256, days)


def _histories(
    bars: Sequence[Bar], sha256: str, job: Job, stored: Datasets, notes: list[str]
) -> Iterator[Dataset]:
    symbol = job.symbol.strip().upper()
    named = {bar.symbol for bar in bars} - {""}
    if symbol and len(named) > 1:
        raise Unreadable("This price history holds several symbols, so load it without --symbol.")
    if not symbol and not all(bar.symbol for bar in bars):
        symbol = closes.symbol_in_name(job.name, stored, job.own_underlyings)
        notes.append(f"The symbol {symbol} was taken from the file's name.")
    for name, own in _grouped(bars, lambda bar: symbol or bar.symbol).items():
        yield closes.with_bars(stored, name, own, sha256)


def _difference(old: Dataset | None, new: Dataset) -> Difference:
    before, after = old.raw if old else {}, new.raw
    added = [key for key in after if key not in before]
    removed = [key for key in before if key not in after]
    changed = [key for key, raw in after.items() if key in before and before[key] != raw]
    marked = (("-", removed), ("~", changed), ("+", added))
    examples = [f"{mark}{key}" for mark, keys in marked for key in keys[:EXAMPLES_MAX]]
    return Difference(
        new.scope, new.date, len(before), new.rows, len(added), len(removed), len(changed), examples
    )


def _grouped(records: Iterable[Any], key: Callable[[Any], str]) -> dict[str, list[Any]]:
    groups = defaultdict(list)
    for record in records:
        groups[key(record)].append(record)
    return groups


def main() -> None:
    # Orders come first.
    os.nice(10)
    job = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=Job)
    try:
        result: Staged | Refusal = stage(Path(job.path).read_bytes(), job)
    except Unreadable as refusal:
        result = Refusal(str(refusal))
    sys.stdout.buffer.write(msgspec.msgpack.encode(result))


if __name__ == "__main__":
    main()
