"""Limits as staff and clients are shown them."""

from typing import Any

from gateway.clock import from_ms
from gateway.directory.directory import Directory
from gateway.rules.layers import EMPTY, FIRM, StoredLayer
from gateway.rules.limits import DEFAULTS, FIRM_ONLY, Limits
from gateway.rules.timelines import in_force, next_change_ms


def layer_shown(layer: StoredLayer, now_ms: int) -> dict[str, Any]:
    standing = [
        {"limit": each.limit, "value": each.value, "until": from_ms(each.until_ms).isoformat()}
        for each in layer.temporary
        if each.until_ms > now_ms
    ]
    return {"limits": layer.limits} | ({"temporary": standing} if standing else {})


def all_layers(directory: Directory, now_ms: int) -> dict[str, Any]:
    stored = directory.limit_layers.stored
    layers = [
        {"layer": key[0], "subject": key[1] or None, **layer_shown(stored[key], now_ms)}
        for key in sorted(stored)
    ]
    groups: dict[str, list[str]] = {}
    for client_id in sorted(directory.clients):
        if group := directory.clients[client_id].limit_group:
            groups.setdefault(group, []).append(client_id)
    return {"defaults": DEFAULTS.stored(), "items": layers, "groups": groups}


def limits_in_force(
    directory: Directory, client_id: str, now_ms: int, *, with_firm_caps: bool
) -> dict[str, dict[str, Any]]:
    keys = FIRM, ("group", directory.clients[client_id].limit_group or ""), ("client", client_id)
    chain = [directory.limit_layers.stored.get(key, EMPTY) for key in keys]
    set_by = dict.fromkeys(DEFAULTS.stored(), "default")
    for (layer, _), stored in zip(keys, chain, strict=True):
        set_by |= dict.fromkeys(stored.values_at(now_ms), layer)

    def shown(name: str) -> dict[str, Any]:
        ends_ms = next_change_ms(chain, name, now_ms)
        until = {"until": from_ms(ends_ms)} if ends_ms else {}
        return {"value": in_force(chain, name, now_ms), "set_by": set_by.get(name), **until}

    return {name: shown(name) for name in Limits.model_fields if with_firm_caps or name not in FIRM_ONLY}
