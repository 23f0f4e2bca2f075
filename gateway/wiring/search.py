"""Builds searches and exports of the journal."""

from dataclasses import dataclass

from gateway.wiring.core import Core


@dataclass(frozen=True)
class SearchParts:
    pass


async def wire_search(core: Core) -> SearchParts:
    return SearchParts()
