"""Records of who did what and why, as rows. Only kills are known by name, so a new kind needs nothing here."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

import msgspec

from gateway.clock import from_ms
from gateway.evidence.columns import Columns, Row, as_text, in_ist, texts
from gateway.journal.records import KILL_ENGAGED

KILL_LIFTED = "kill_lifted"
KILL_LIFT_FAILED = "kill_lift_failed"

ACTION_COLUMNS: Columns = {
    "at": "time",
    **texts("kind who role why subject field before after took_effect details address record"),
}
KILL_COLUMNS: Columns = {
    "engaged_at": "time",
    **texts("scope target mode engaged_by why figures"),
    "lifted_at": "time",
    **texts("lifted_by why_lifted id"),
}

_OWN_COLUMNS = ("origin", "reason", "subject", "before", "after")
_EMPTY: tuple[object, ...] = (None, [], {})

Record = dict[str, Any]
# The trace IDs of the requests whose changes were not confirmed.
Failures = Collection[str]


def render_actions(bodies: Sequence[bytes], failures: Failures) -> bytes:
    """JSON Lines, with a row for each field that a record changed."""
    records = map(msgspec.json.decode, bodies)
    return msgspec.json.Encoder().encode_lines(row for each in records for row in _rows_of(each, failures))


def trace_of(record: Record) -> str:
    return str(record["data"]["origin"]["trace_id"])


def kill_rows(bodies: Iterable[bytes], since: datetime, failures: Failures) -> list[Row]:
    """From every kill record before the period's end, those kills that were in force during it."""
    engaged: dict[str, Record] = {}
    lifted: dict[str, Record] = {}
    for record in map(msgspec.json.decode, bodies):
        if record["kind"] == KILL_ENGAGED:
            engaged.setdefault(record["data"]["kill"]["id"], record)
        elif trace_of(record) not in failures:
            lifted.setdefault(record["data"]["kill"]["id"], record)
    return [
        _kill_row(record, lifted.get(kill_id))
        for kill_id, record in engaged.items()
        if kill_id not in lifted or datetime.fromisoformat(lifted[kill_id]["at"]) >= since
    ]


def _rows_of(record: Record, failures: Failures) -> Iterator[Row]:
    data = record["data"]
    shared = {
        "at": in_ist(record["at"]),
        "kind": record["kind"],
        "who": _who(record),
        "role": data["origin"]["caller"]["role"],
        "why": as_text(data["reason"]),
        "subject": _subject(data.get("subject")) or record.get("client_id"),
        "took_effect": "not confirmed" if trace_of(record) in failures else "yes",
        "details": as_text({name: data[name] for name in data if name not in _OWN_COLUMNS} or None),
        "address": data["origin"]["address"],
        "record": f"{record['writer']}/{record['seq']}",
    }
    differences = list(_differences("", _readable(data.get("before")), _readable(data.get("after"))))
    for field, before, after in differences or [(None, None, None)]:
        row = shared | {"field": field, "before": as_text(before), "after": as_text(after)}
        yield {name: row[name] for name in ACTION_COLUMNS}


def _readable(state: Any) -> Any:
    """A layer's temporary values, as a field for each limit."""
    if not isinstance(state, dict) or "temporary" not in state:
        return state
    told = defaultdict[str, list[str]](list)
    for each in state["temporary"]:
        told[each["limit"]].append(f"{as_text(each['value'])} until {in_ist(from_ms(each['until_ms']))}")
    return state | {"temporary": {name: "; ".join(values) for name, values in told.items()}}


def _differences(path: str, before: Any, after: Any) -> Iterator[tuple[str | None, Any, Any]]:
    if isinstance(before or {}, dict) and isinstance(after or {}, dict) and (before or after):
        before, after = before or {}, after or {}
        for name in before | after:
            yield from _differences(f"{path}.{name}" if path else name, before.get(name), after.get(name))
    elif before != after and not (before in _EMPTY and after in _EMPTY):
        yield path, before, after


def _subject(subject: object) -> str | None:
    return " ".join(map(str, subject.values())).strip() if isinstance(subject, dict) else as_text(subject)


def _who(record: Record) -> str:
    """A change that was signed off is recorded under the second person, with the first one's reason."""
    caller, sign_off = record["data"]["origin"]["caller"], record["data"].get("sign_off") or {}
    if "approved_by" in sign_off:
        return f"{sign_off['asked_by']}, approved by {sign_off['approved_by']}"
    return str(caller.get("person") or caller["key_id"])


def _kill_row(engaged: Record, lifted: Record | None) -> Row:
    kill = engaged["data"]["kill"]
    return {
        "engaged_at": in_ist(engaged["at"]),
        **{name: kill[name] for name in ("scope", "target", "mode")},
        "engaged_by": _who(engaged),
        "why": kill["reason"],
        "figures": as_text(kill.get("figures")),
        "lifted_at": lifted and in_ist(lifted["at"]),
        "lifted_by": lifted and _who(lifted),
        "why_lifted": lifted and lifted["data"]["reason"],
        "id": kill["id"],
    }
