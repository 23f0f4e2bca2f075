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

from gateway.reference import closes
from gateway.reference.datasets import SAMPLE, TRADING_BROKER, Dataset, Datasets, Underlying, key_of
from gateway.reference.files import read_file
from gateway.reference.records import Bar, Contract, Kind, Parsed, Unreadable

EXAMPLES_MAX = 8
# A list shorter than this can halve in the ordinary course of things.
SHRINK_CHECK_ROWS_MIN = 20

_MUST_NOT_SHRINK = frozenset(
    {"instrument_master", "price_bands", "security_list", "freeze_limits", "lot_sizes", "mwpl", "sectors"}
)


class Job(Struct):
    path: str
    name: str
    today: str
    stored: list[Dataset]
    own_underlyings: list[str]
    symbol: str = ""
    allow_shrink: bool = False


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
    _check_date(parsed, job.today, stored, notes)
    _check_last_name(content, parsed, job, stored)
    datasets = list(_datasets(parsed, sha256, job, stored, notes))
    for new in datasets:
        if not job.allow_shrink:
            _check_size(stored.get((new.kind, new.scope)), new)
    changes = [
        _difference(stored.get((new.kind, new.scope)), new) for new in datasets if new.kind == parsed.kind
    ]
    return Staged(Preview(parsed.kind, parsed.rows, sha256, changes, notes), datasets)


def _datasets(parsed: Parsed, sha256: str, job: Job, stored: Datasets, notes: list[str]) -> Iterator[Dataset]:
    kind, date = parsed.kind, parsed.date or job.today
    records: Any = parsed.records
    match kind:
        case "ban_list" | "deltas":
            yield Dataset.of(kind, date, date, sha256, records)
        case "holidays":
            for scope, days in _grouped(records, lambda day: f"{day.segment}:{day.date[:4]}").items():
                yield Dataset.of(kind, scope, date, sha256, days)
        case "instrument_master":
            for exchange, rows in _grouped(records, lambda row: row.exchange).items():
                yield Dataset.of(kind, f"{parsed.source}:{exchange}", date, sha256, rows, summarise(rows))
            if parsed.source != TRADING_BROKER:
                notes.append(
                    "Orders use Kite's symbols, so this master only supplies freeze limits and contract sizes."
                )
        case "price_history":
            yield from _histories(records, sha256, job, stored, notes)
        case "bhavcopy":
            yield Dataset.of(kind, parsed.source, date, sha256, records)
            extended = closes.extended_by(stored, parsed.source, date, records, sha256)
            notes.append(f"The day's close is added to {len(extended)} loaded price histories.")
            yield from extended
        case _:
            yield Dataset.of(kind, "", date, sha256, records)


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


def _check_last_name(content: bytes, parsed: Parsed, job: Job, stored: Datasets) -> None:
    """A ban list cut off inside its last name would otherwise let that name trade."""
    if parsed.kind != "ban_list" or not parsed.records or not content[-1:].isalnum():
        return
    known = set(job.own_underlyings).union(*(each.underlyings for each in stored.values()))
    last = key_of(parsed.kind, parsed.records[-1])
    if last not in known and (longer := sorted(name for name in known if name.startswith(last))):
        raise Unreadable(f"The last line ends in {last}, which looks like {longer[0]} cut short.")


def summarise(contracts: Iterable[Contract]) -> bytes:
    underlyings: defaultdict[str, Underlying] = defaultdict(Underlying)
    for contract in contracts:
        if contract.kind in ("equity", "index") or not contract.tradable:
            continue
        found = underlyings[contract.underlying]
        # Where expiries differ, the smallest freeze limit is safe. No one contract size is.
        found.lot = contract.lot if found.lot in (0, contract.lot) else -1
        if contract.kind == "future":
            found.future_expiries = sorted({*found.future_expiries, contract.expiry})
            found.future_freeze = min(filter(None, (found.future_freeze, contract.freeze)), default=0)
        elif contract.freeze:
            found.option_freeze = min(found.option_freeze or contract.freeze, contract.freeze)
    return msgspec.msgpack.encode(dict(underlyings))


def _check_date(parsed: Parsed, today: str, stored: Datasets, notes: list[str]) -> None:
    if parsed.kind == "ban_list" and parsed.date < today:
        raise Unreadable(
            f"Line 1: this ban list is for {parsed.date}, which is past. The trade date is {today}."
        )
    if parsed.kind in ("ban_list", "deltas") and parsed.date > today:
        notes.append(f"It waits for its date, {parsed.date}.")
    if parsed.kind == "bhavcopy":
        known = stored.get(("bhavcopy", parsed.source))
        if parsed.date > today:
            raise Unreadable(f"This bhavcopy is for {parsed.date}, which is after the trade date, {today}.")
        if known and parsed.date < known.date:
            raise Unreadable(
                f"This bhavcopy is for {parsed.date}, and a later one, for {known.date}, is loaded."
            )


def _check_size(old: Dataset | None, new: Dataset) -> None:
    if old is None or old.sha256 == SAMPLE or new.kind not in _MUST_NOT_SHRINK:
        return
    if old.rows >= SHRINK_CHECK_ROWS_MIN and new.rows <= (old.rows + 1) // 2:
        raise Unreadable(
            f"It has {new.rows} rows for {new.scope or new.kind} where {old.rows} are loaded, so it may have been "
            "cut short. If it is right, load it with --allow-shrink."
        )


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
