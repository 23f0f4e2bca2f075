"""A layer of limits through time. Nothing has to run for a temporary value to end."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from msgspec import Struct

from gateway.errors import Unavailable
from gateway.rules.limits import Limits

LayerKey: TypeAlias = tuple[str, str]
FIRM: LayerKey = ("firm", "")


class Temporary(Struct, frozen=True, gc=False):
    limit: str
    # None leaves the limit to the layer below.
    value: Any
    until_ms: int


class StoredLayer(Struct, frozen=True, omit_defaults=True, gc=False):
    limits: dict[str, Any]
    # Soonest first. Of those for one limit, the first that has not ended stands.
    temporary: tuple[Temporary, ...] = ()

    def standing(self, name: str, at_ms: int) -> Temporary | None:
        for each in self.temporary:
            if each.limit == name and at_ms < each.until_ms:
                return each
        return None

    def value_at(self, name: str, at_ms: int) -> Any:
        standing = self.standing(name, at_ms)
        return standing.value if standing else self.limits.get(name)

    def names(self) -> set[str]:
        return {*self.limits, *(each.limit for each in self.temporary)}

    def values_at(self, at_ms: int) -> dict[str, Any]:
        values = self.limits | {each.limit: self.value_at(each.limit, at_ms) for each in self.temporary}
        return {name: value for name, value in values.items() if value is not None}


EMPTY = StoredLayer({})


class LayersAt(Mapping[LayerKey, Limits]):
    """Every layer as it stands from one instant until `ends_ms`. Each is parsed when first needed."""

    def __init__(
        self, stored: Mapping[LayerKey, StoredLayer], at_ms: int, expiring: list[LayerKey] | None = None
    ) -> None:
        self.stored = stored
        self.at_ms = at_ms
        self.expiring = (
            [key for key, layer in stored.items() if layer.temporary] if expiring is None else expiring
        )
        ends = (each.until_ms for key in self.expiring for each in stored[key].temporary)
        self.ends_ms = min((end for end in ends if end > at_ms), default=None)
        self._parsed: dict[LayerKey, Limits] = {}

    def later(self, at_ms: int) -> "LayersAt":
        return LayersAt(self.stored, at_ms, self.expiring)

    def __getitem__(self, key: LayerKey) -> Limits:
        if key not in self._parsed:
            try:
                self._parsed[key] = Limits.model_validate(self.stored[key].values_at(self.at_ms))
            except ValueError:
                raise Unavailable("postgres", "a row of limits is not valid") from None
        return self._parsed[key]

    def __contains__(self, key: object) -> bool:
        return key in self.stored

    def __iter__(self) -> Iterator[LayerKey]:
        return iter(self.stored)

    def __len__(self) -> int:
        return len(self.stored)
