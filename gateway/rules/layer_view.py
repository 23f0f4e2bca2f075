"""One layer of limits, with what is in force there and which layer set it."""

from typing import Any, NamedTuple

from gateway.directory.directory import Directory
from gateway.rules.layers import EMPTY, FIRM, LayerKey, StoredLayer, Temporary
from gateway.rules.limits import FIRM_ONLY, Limits
from gateway.rules.strictness import CEILINGS, loosens
from gateway.rules.timelines import in_force, next_change_ms


class LimitHere(NamedTuple):
    value: Any
    # Nobody has set it, and that denies.
    is_lacking: bool
    # Empty for a default. Several only for restricted names, which add up.
    set_by: list[LayerKey]
    # When the value changes by itself, and to what.
    until_ms: int | None
    then: Any
    # What this layer holds.
    permanent: Any
    temporary: Temporary | None


def limits_at(directory: Directory, key: LayerKey, now_ms: int) -> dict[str, LimitHere]:
    keys = list(dict.fromkeys([FIRM, key]))
    if key[0] == "client" and (group := directory.clients[key[1]].limit_group):
        keys.insert(1, ("group", group))
    layers = {each: directory.limit_layers.stored.get(each, EMPTY) for each in keys}
    names = (name for name in Limits.model_fields if key == FIRM or name not in FIRM_ONLY)
    return {name: _here(name, layers, now_ms) for name in names}


def _here(name: str, layers: dict[LayerKey, StoredLayer], now_ms: int) -> LimitHere:
    chain = list(layers.values())
    setters = [key for key, layer in layers.items() if layer.value_at(name, now_ms) not in (None, [])]
    until_ms = next_change_ms(chain, name, now_ms)
    value = in_force(chain, name, now_ms)
    return LimitHere(
        value,
        value is None and name in CEILINGS and loosens(name, None, 1),
        setters if name == "restricted" else setters[-1:],
        until_ms,
        until_ms and in_force(chain, name, until_ms),
        chain[-1].limits.get(name),
        chain[-1].standing(name, now_ms),
    )
