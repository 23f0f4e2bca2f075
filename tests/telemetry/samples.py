import json
from pathlib import Path

import yaml
from msgspec.structs import replace

from gateway.directory.people import Caller
from gateway.drill.calls import place
from gateway.ids import new_id
from gateway.journal.records import Origin
from gateway.pipeline.proposal import Proposal
from gateway.sir.parse import parse_sir

ROOT = Path(__file__).parents[2]
PROMETHEUS = ROOT / "deploy" / "prometheus"
PAGE = (ROOT / "docs" / "monitoring.md").read_text()
RULES = [
    rule
    for group in yaml.safe_load((PROMETHEUS / "alerts.yml").read_text())["groups"]
    for rule in group["rules"]
]
PANELS = json.loads((ROOT / "deploy" / "grafana" / "dashboards" / "pehra.json").read_text())["panels"]
QUERIES = [target["expr"] for panel in PANELS for target in panel.get("targets", ())]
STAGES = ["turn", "facts", "policy", "reserve", "journal", "gate", "broker", "settle"]
TRACE, SPAN = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"


def proposal_of(sir=None, *, role="agent", via="", trace=None, **fields):
    origin = Origin(Caller("key1", role, "CLIENT1"), "127.0.0.1", new_id(), via, trace)
    return replace(Proposal.of(origin, "CLIENT1", parse_sir(json.dumps(sir or place()).encode())), **fields)
