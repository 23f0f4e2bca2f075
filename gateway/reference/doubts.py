"""Signs that a well-formed file is out of date or cut short. Each check raises `Unreadable`."""

from collections.abc import Iterable, Sequence

from gateway.reference.datasets import SAMPLE, Dataset, Datasets, key_of
from gateway.reference.files.archives import unpack
from gateway.reference.freshness import is_current
from gateway.reference.records import Contract, Kind, Parsed, Unreadable

# A list shorter than this can halve in the ordinary course of things.
_SHRINK_CHECKED_FROM: dict[Kind, int] = {
    "instrument_master": 20,
    "price_bands": 20,
    "security_list": 20,
    "freeze_limits": 20,
    "lot_sizes": 20,
    "mwpl": 20,
    "sectors": 20,
    "asm_list": 20,
    "bhavcopy": 20,
    "holidays": 2,
}
_LISTS_OF_UNDERLYINGS = ("lot_sizes", "freeze_limits", "mwpl", "ban_list")
_IF_RIGHT = "If it is right, load it with --allow-shrink."


def date_of_master(contracts: Sequence[Contract], today: str) -> str:
    """A master names no date, but is no newer than the contracts that it still lists, less a few strays."""
    expiries = sorted(each.expiry for each in contracts if each.expiry and each.tradable)
    return min(expiries[len(expiries) // 100], today) if expiries else today


def check_date(parsed: Parsed, today: str, previous: str) -> None:
    if parsed.kind == "ban_list" and parsed.date < today:
        raise Unreadable(
            f"line 1: this ban list is for {parsed.date}, which is past. The trade date is {today}."
        )
    if parsed.kind == "deltas" and parsed.date < previous:
        raise Unreadable(f"These deltas are for {parsed.date}, and none from before {previous} are used.")
    if parsed.kind == "bhavcopy" and parsed.date > today:
        raise Unreadable(f"This bhavcopy is for {parsed.date}, which is after the trade date, {today}.")


def check_not_older(old: Dataset, new: Dataset, today: str, previous: str) -> None:
    if new.date >= old.date:
        return
    if new.kind == "bhavcopy":
        raise Unreadable(f"This bhavcopy is for {new.date}, and a later one, for {old.date}, is loaded.")
    if new.kind == "instrument_master" and not is_current(new, today, previous):
        raise Unreadable(
            f"This master lists contracts that expired on {new.date}, and a later one, of {old.date}, is loaded."
        )


def check_size(old: Dataset, new: Dataset) -> None:
    if old.sha256 == SAMPLE:
        return
    if new.kind == "ban_list" and (lifted := sorted(old.raw.keys() - new.raw.keys())):
        raise Unreadable(
            f"It lacks {lifted[0]}, which the loaded list for {new.date} bans, so it may have been cut short. "
            + _IF_RIGHT
        )
    is_checked = new.kind in _SHRINK_CHECKED_FROM and old.rows >= _SHRINK_CHECKED_FROM[new.kind]
    if is_checked and new.rows <= (old.rows + 1) // 2:
        raise Unreadable(
            f"It has {new.rows} rows for {new.scope or new.kind} where {old.rows} are loaded, so it may have been "
            f"cut short. {_IF_RIGHT}"
        )


def check_last_name(content: bytes, parsed: Parsed, stored: Datasets, own_underlyings: Iterable[str]) -> None:
    """A ban list cut inside its last name would let that name trade, even where the stump is a name too."""
    if parsed.kind != "ban_list" or not parsed.records:
        return
    text, last = unpack(content), key_of(parsed.kind, parsed.records[-1])
    if not text.upper().endswith(last.encode()):
        return
    known = set(own_underlyings).union(
        *(each.raw if each.kind in _LISTS_OF_UNDERLYINGS else each.underlyings for each in stored.values())
    )
    if longer := sorted(name for name in known if name.startswith(last) and name != last):
        raise Unreadable(
            f"line {len(text.splitlines())}: the file ends in {last}, which may be {longer[0]} cut short. "
            "If it is whole, end that line and load it again."
        )
