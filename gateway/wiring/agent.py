"""Builds what agents ask before they order."""

from dataclasses import dataclass

from gateway.headroom.check import Checker
from gateway.market.browsing import Browsing
from gateway.mcp.endpoint import Endpoint
from gateway.wiring.core import Core


@dataclass(frozen=True)
class AgentParts:
    checker: Checker
    browsing: Browsing
    mcp: Endpoint


def wire_agent(core: Core) -> AgentParts:
    browsing = Browsing(core.clock)
    return AgentParts(Checker(core, browsing), browsing, Endpoint(core.background))
