"""The contracts that a broker's new master no longer lists. They are kept so that positions in them can be closed."""

from collections.abc import Iterator
from datetime import date, timedelta

from msgspec.structs import asdict

from gateway.reference.datasets import SAMPLE, Dataset, Datasets, Lookup
from gateway.reference.master_index import Master, indexed_dataset
from gateway.reference.records import Contract, DroppedContract

KEPT_DAYS = 30


def dropped_by(new: Dataset, stored: Datasets, today: str) -> Dataset | None:
    """None if there is nothing to store or to replace."""
    earlier = stored.get(("dropped_contracts", new.scope))
    oldest, master = (date.fromisoformat(today) - timedelta(days=KEPT_DAYS)).isoformat(), Master(new)
    kept = [
        row
        for row in (*Lookup(earlier, DroppedContract).all(), *_newly_dropped(new, stored, today))
        if row.name and row.kind != "index" and row.since >= oldest and not "" < row.expiry < today
        # An order under a symbol or a token that has passed to another contract would reach that one.
        if not master.has_any_name_of(row)
    ]
    if not kept and earlier is None:
        return None
    return indexed_dataset("dropped_contracts", new.scope, new.date, new.sha256, kept)


def _newly_dropped(new: Dataset, stored: Datasets, today: str) -> Iterator[DroppedContract]:
    old = stored.get((new.kind, new.scope))
    if old is None or old.sha256 == SAMPLE:
        return
    rows = Lookup(old, Contract)
    for key in old.raw:
        if key not in new.raw and (row := rows.get(key)):
            yield DroppedContract(**asdict(row), since=today)
