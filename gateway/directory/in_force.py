"""A client's limits with every layer applied. Clients whose layers read the same share one copy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from weakref import WeakValueDictionary

import msgspec

from gateway.rules.layers import LayerKey, LayersAt
from gateway.rules.limits import OUTSIDE_POLICY, Limits, layered


@dataclass(frozen=True)
class InForce:
    limits: Limits
    # The same, ready for policy's input.
    facts: msgspec.Raw


class SharedLimits:
    """Keyed by content, so a change to one client leaves nothing to work out again for the others."""

    def __init__(self, ages: Mapping[str, int]) -> None:
        self._ages = ages
        self._by_content: WeakValueDictionary[bytes, InForce] = WeakValueDictionary()
        # Keeps a copy alive for as long as it is some client's latest.
        self._latest: dict[str, InForce] = {}

    def of(self, client_id: str, keys: Sequence[LayerKey], layers: LayersAt) -> InForce:
        content = msgspec.json.encode([layers.stored[key].values_at(layers.at_ms) for key in keys])
        found = self._by_content.get(content)
        if found is None:
            limits = layered(layers[key] for key in keys)
            facts = {name: value for name, value in limits if name not in OUTSIDE_POLICY} | dict(self._ages)
            found = self._by_content[content] = InForce(limits, msgspec.Raw(msgspec.json.encode(facts)))
        self._latest[client_id] = found
        return found
