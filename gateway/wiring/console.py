"""Builds what the console needs beyond the API's services."""

from dataclasses import dataclass

from gateway.console import links
from gateway.kills.outlook import Outlook
from gateway.wiring.core import Core


@dataclass(frozen=True)
class ConsoleParts:
    links: links.Links
    kills: Outlook


def wire_console(core: Core) -> ConsoleParts:
    life_ms = links.DEMO_LIFE_MS if core.around.seed else links.LIFE_MS
    return ConsoleParts(
        links.Links(core.database, core.vault, core.clock, life_ms),
        Outlook(core.switchboard.board, core.keyring, core.reporter),
    )
