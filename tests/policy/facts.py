"""Policy inputs that every control allows, and ways to change or spoil them."""

import copy

import msgspec

ABSENT = object()
MINUTE_MS = 60_000
OPENS_MS = 1_799_034_300_000  # 09:15 IST on 4 January 2027
CLOSES_MS = OPENS_MS + 375 * MINUTE_MS

PLACE = {
    "op": "PLACE_ORDER",
    "client": {"status": "active", "segments": ["equity", "derivatives"], "broker_session": True},
    "order": {
        "exchange": "NSE",
        "symbol": "INFY",
        "side": "BUY",
        "product": "MIS",
        "order_type": "LIMIT",
        "quantity": 10,
        "price": 1500_0000,
        "trigger_price": 0,
        "value": 15_000_0000,
        "exit": False,
        "square_off": False,
        "intended_duplicate": False,
    },
    "target": None,
    "instrument": {
        "kind": "equity",
        "segment": "equity",
        "permitted": True,
        "tick": 1000,
        "lot": 1,
        "index": False,
    },
    "market": {"now_ms": OPENS_MS + 45 * MINUTE_MS, "opens_ms": OPENS_MS, "closes_ms": CLOSES_MS},
    "quote": {"last": 1500_0000, "age_ms": 10, "exchange_age_ms": 100},
    "ban": {"list_current": True, "listed": False, "sole_position": False},
    "book": {
        "version": 1,
        "age_ms": 100,
        "mismatches": 0,
        "doubtful_twins": 0,
        "exposure": 0,
        "exposure_after": 15_000_0000,
    },
    "rate": {"count": 0},
    "algo": {"id": "99999", "generic_id": "99999", "registered": ["A1"]},
    "kills": {"freeze": 0, "exits_only": 0, "ids": []},
    "limits": {
        "order_value": 500_000_0000,
        "exposure": 1_000_000_0000,
        "collar_bps": 500,
        "orders_per_second": 10,
        "quote_age_ms": 5000,
        "exchange_age_ms": 60_000,
        "book_age_ms": 10_000,
    },
}
_TARGET = {
    "state": "working",
    "at_broker": True,
    "filled": 0,
    "value": 15_000_0000,
    "algo_id": "99999",
    "changes_in_flight": 0,
    "changes_unconfirmed": 0,
}


def changed(facts, changes):
    """A copy with each dotted path set to its value, or removed. A path under a non-object is left out."""
    facts = copy.deepcopy(facts)
    for path, value in changes.items():
        parent_path, _, key = path.rpartition(".")
        parent = value_at(facts, parent_path) if parent_path else facts
        if not isinstance(parent, dict):
            continue
        if value is ABSENT:
            parent.pop(key, None)
        else:
            parent[key] = copy.deepcopy(value)
    return facts


def value_at(facts, path):
    for key in path.split("."):
        facts = facts.get(key, ABSENT) if isinstance(facts, dict) else ABSENT
    return facts


def paths_in(facts):
    for key, value in facts.items():
        yield key
        if isinstance(value, dict):
            yield from (f"{key}.{path}" for path in paths_in(value))


def spoiled_values(sound):
    """Absent, null, and values of every other type, among them look-alikes such as "0" for 0."""
    others = [True, False, 0, 1, -1, 10**15, 0.5, "", "0", "true", [], [sound], {}, {"value": sound}]
    if isinstance(sound, int):
        others.append(str(sound))
    if isinstance(sound, list):
        others.append({str(index): item for index, item in enumerate([*sound, "A2", "currency"])})
    return [ABSENT, None, *(other for other in others if type(other) is not type(sound))]


def encoded(facts):
    return msgspec.json.encode(facts)


MODIFY = changed(PLACE, {"op": "MODIFY_ORDER", "target": _TARGET})
CANCEL = changed(MODIFY, {"op": "CANCEL_ORDER"})
EXIT = changed(PLACE, {"order.side": "SELL", "order.exit": True})
STOP = changed(PLACE, {"order.order_type": "SL", "order.trigger_price": 1499_0000})
FUTURE = changed(
    PLACE,
    {
        "order.exchange": "NFO",
        "order.symbol": "INFY27JANFUT",
        "instrument.kind": "future",
        "instrument.segment": "derivatives",
    },
)
SOUND = {"place": PLACE, "modify": MODIFY, "cancel": CANCEL, "exit": EXIT, "stop": STOP, "future": FUTURE}

# A modify is the one request that fills in every field.
FIELDS = {path: value_at(MODIFY, path) for path in paths_in(MODIFY)}
