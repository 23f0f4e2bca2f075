"""Edits a layer, and judges the edit by the limits in force at every instant to come.

Judging only the present would let a loosening hide behind a temporary value until that ended.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, TypeAlias

from msgspec import Struct

from gateway.rules.consent import Effect
from gateway.rules.layers import StoredLayer, Temporary
from gateway.rules.limits import DEFAULTS
from gateway.rules.strictness import loosens, stricter
from gateway.rules.wording import time_in_words, value_in_words

# From the firm's layer to the one in question.
Chain: TypeAlias = Sequence[StoredLayer]

_DEFAULTS = DEFAULTS.stored()


class LayerEdit(Struct, frozen=True, omit_defaults=True):
    # As stored. None removes a limit from the layer.
    values: dict[str, Any] = {}
    until_ms: int | None = None
    end_temporary: list[str] = []

    def only(self, names: set[str]) -> "LayerEdit":
        values = {name: self.values[name] for name in sorted(names & self.values.keys())}
        return LayerEdit(values, self.until_ms, sorted(names.intersection(self.end_temporary)))


def edited(layer: StoredLayer, edit: LayerEdit, now_ms: int) -> StoredLayer:
    if not layer.temporary and edit.until_ms is None:
        values = layer.limits | edit.values
        return StoredLayer({name: value for name, value in values.items() if value is not None})
    for name in edit.end_temporary:
        layer = _with_timeline(layer, name, [now_ms], [layer.limits.get(name)])
    for name, value in edit.values.items():
        starts = sorted({*_starts(name, [layer], now_ms), max(edit.until_ms or 0, now_ms)})
        timeline = [_value_asked(layer, name, value, edit.until_ms, at_ms) for at_ms in starts]
        layer = _with_timeline(layer, name, starts, timeline)
    return layer


def without_loosening(below: Chain, before: StoredLayer, after: StoredLayer, now_ms: int) -> StoredLayer:
    """As much of the way from `before` to `after` as loosens nothing at any time."""
    safe = after
    for name in changed_names(before, after):
        starts = _starts(name, [*below, before, after], now_ms)
        timeline = [_safe_value(below, before, after, name, at_ms) for at_ms in starts]
        safe = _with_timeline(safe, name, starts, timeline)
    return safe


def changed_names(before: StoredLayer, after: StoredLayer) -> list[str]:
    def part(layer: StoredLayer, name: str) -> object:
        return layer.limits.get(name), [each for each in layer.temporary if each.limit == name]

    return sorted(name for name in before.names() | after.names() if part(before, name) != part(after, name))


def effects_on(names: Iterable[str], before: Chain, after: Chain, now_ms: int) -> list[Effect]:
    effects = []
    for name in names:
        starts = _starts(name, [*before, *after], now_ms)
        is_looser = any(loosens(name, in_force(before, name, at), in_force(after, name, at)) for at in starts)
        was, will_be = _in_words(before, name, starts), _in_words(after, name, starts)
        if is_looser or was != will_be:
            effects.append(Effect(name, was, will_be, is_looser))
    return effects


def in_force(chain: Chain, name: str, at_ms: int) -> Any:
    values = [value for layer in chain if (value := layer.value_at(name, at_ms)) is not None]
    if name == "restricted":
        return sorted({each for names in values for each in names})
    return values[-1] if values else _DEFAULTS.get(name)


def next_change_ms(chain: Chain, name: str, now_ms: int) -> int | None:
    present = in_force(chain, name, now_ms)
    return next((at for at in _starts(name, chain, now_ms) if in_force(chain, name, at) != present), None)


def _value_asked(layer: StoredLayer, name: str, value: Any, until_ms: int | None, at_ms: int) -> Any:
    if until_ms is not None:
        return value if at_ms < until_ms else layer.value_at(name, at_ms)
    # A permanent value ends a looser temporary one, and waits behind a stricter one.
    standing = layer.standing(name, at_ms)
    if value is None or standing is None or standing.value is None:
        return value
    return stricter(name, standing.value, value)


def _safe_value(below: Chain, before: StoredLayer, after: StoredLayer, name: str, at_ms: int) -> Any:
    old, new = before.value_at(name, at_ms), after.value_at(name, at_ms)
    if not loosens(name, in_force([*below, before], name, at_ms), in_force([*below, after], name, at_ms)):
        return new
    return stricter(name, old, new) if name == "restricted" else old


def _starts(name: str, layers: Chain, now_ms: int) -> list[int]:
    """Now, and each later instant at which the limit can change by itself."""
    ends = {each.until_ms for layer in layers for each in layer.temporary if each.limit == name}
    return [now_ms, *sorted(end for end in ends if end > now_ms)] if ends else [now_ms]


def _with_timeline(layer: StoredLayer, name: str, starts: list[int], values: list[Any]) -> StoredLayer:
    """Each value holds from its start. Those that have already ended stay, until their expiry is journalled."""
    kept = [each for each in layer.temporary if each.limit != name or each.until_ms <= starts[0]]
    steps = zip(pairwise(values), starts[1:], strict=True)
    kept += [Temporary(name, value, end) for (value, following), end in steps if value != following]
    limits = {each: value for each, value in (layer.limits | {name: values[-1]}).items() if value is not None}
    return StoredLayer(limits, tuple(sorted(kept, key=lambda each: (each.until_ms, each.limit))))


def _in_words(chain: Chain, name: str, starts: list[int]) -> str:
    def at(at_ms: int) -> str:
        value = in_force(chain, name, at_ms)
        is_inherited = value not in (None, []) and chain[-1].value_at(name, at_ms) is None
        return value_in_words(value) + (" (inherited)" if is_inherited else "")

    words = list(map(at, starts))
    steps = zip(pairwise(words), starts[1:], strict=True)
    earlier = [f"{each} until {time_in_words(end)}" for (each, following), end in steps if each != following]
    return ", then ".join([*earlier, words[-1]])
