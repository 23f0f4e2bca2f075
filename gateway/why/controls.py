"""Each control's result in a recorded decision."""

import re
from typing import Any

from msgspec import Struct

from gateway.policy.control import Control
from gateway.policy.pack import Pack
from gateway.refusals import REFUSALS
from gateway.replay.reads import ABSENT, fact_at, facts_read
from gateway.why import words
from gateway.why.chain import Record
from gateway.why.privacy import WITHHELD, is_shared_fact, reads_shared_facts

# Facts that bound another, although no one at the firm sets them.
_BOUNDS = (
    *("limits.", "band.", "margin.free", "freeze.largest", "instrument.tick", "instrument.lot"),
    *("delivery.sellable", "market.intraday_cutoff_ms"),
    *("mandate.daily_budget", "mandate.hours", "mandate.products", "mandate.sides"),
)
_PLACEHOLDER = re.compile(r"\{([\w.]+)")
_OUTSIDE_POLICY = frozenset(refusal.code for refusal in REFUSALS)


class Guide(Struct, frozen=True):
    """What is needed of a pack to read its decisions."""

    controls: tuple[Control, ...]
    # The controls whose wording could quote another account's figures.
    shared_codes: frozenset[str]
    firm_names: tuple[str, ...]
    # By control: the facts that it declares, and the limits that it reads.
    figures: dict[str, tuple[str, ...]]

    @classmethod
    def of(cls, pack: Pack) -> "Guide":
        reads = facts_read(pack)
        shared = (
            each.code for each in pack.controls if reads_shared_facts({*reads[each.name], *_quoted(each)})
        )
        figures = {each.name: _with_limits(each.needs, reads[each.name]) for each in pack.controls}
        return cls(pack.controls, frozenset(shared), pack.firm.names if pack.firm else (), figures)


def told(reasons: list[dict[str, Any]], guide: Guide | None, *, sees_firm: bool) -> list[dict[str, Any]]:
    """Without the pack there is no knowing what a control read."""

    def is_safe(code: str) -> bool:
        return sees_firm or code in _OUTSIDE_POLICY or (guide is not None and code not in guide.shared_codes)

    titles = {each.code: f'The "{each.title}" check' for each in guide.controls} if guide else {}

    def withheld(code: str) -> dict[str, Any]:
        message = f"{titles.get(code, code)} was not met. Its figures are withheld, as they may concern other accounts."
        return {"code": code, "message": message, "observed": None, "limit": None, "remedy": ""}

    return [reason if is_safe(reason["code"]) else withheld(reason["code"]) for reason in reasons]


def results(decision: Record, guide: Guide, *, sees_firm: bool) -> list[dict[str, Any]]:
    data, failed = decision.data, "held" if decision.verdict == "hold" else "failed"
    said = {
        reason["code"]: (result, reason["message"])
        for name, result in (("warnings", "warned"), ("reasons", failed))
        for reason in told(data.get(name, []), guide, sees_firm=sees_firm)
    }
    # The firm's controls are judged as one. If that failed, none of them is known to have passed.
    unspoken = "unknown" if "FIRM_CONTROLS_FAILED" in said else "passed"
    rows = []
    for control in guide.controls:
        is_skipped = control.name in (data.get("skipped") or ())
        otherwise = (
            "not_applicable" if is_skipped else unspoken if control.name in guide.firm_names else "passed"
        )
        result, message = said.get(control.code, (otherwise, ""))
        heading = {
            "name": control.name,
            "title": control.title,
            "code": control.code,
            "citation": control.citation,
        }
        figures = _figures(
            () if is_skipped else guide.figures[control.name], decision.facts, sees_firm=sees_firm
        )
        rows.append(heading | {"result": result, "message": message} | figures)
    return rows


def _figures(needs: tuple[str, ...], facts: object, *, sees_firm: bool) -> dict[str, str]:
    if not sees_firm and any(map(is_shared_fact, needs)):
        return {"observed": WITHHELD, "limit": ""}
    found = {path: value for path in needs if (value := fact_at(facts, path)) is not ABSENT}
    found = {path: value for path, value in found.items() if (path, value) != ("order.trigger_price", 0)}
    bounds = [path for path in found if path.startswith(_BOUNDS)]

    def listed(paths: list[str]) -> str:
        if len(paths) == 1 and bounds and len(found) == 2:
            return words.fact(paths[0], found[paths[0]])
        return "; ".join(f"{_label(path)}: {words.fact(path, found[path])}" for path in paths)

    return {"observed": listed([path for path in found if path not in bounds]), "limit": listed(bounds)}


def _with_limits(needs: tuple[str, ...], read: set[str]) -> tuple[str, ...]:
    """A limit that may be unset is not among a control's needs."""
    if any(path.startswith(_BOUNDS) for path in needs):
        return needs
    return (*needs, *sorted(path for path in read if path.startswith("limits.")))


def _label(path: str) -> str:
    return path.rpartition(".")[2].removesuffix("_ms").removesuffix("_bps").replace("_", " ")


def _quoted(control: Control) -> list[str]:
    """A message can name a fact that its control's rules never read."""
    cases = [text for case in control.cases.values() for text in (case.message, case.remedy or "")]
    return _PLACEHOLDER.findall(" ".join([control.message, control.remedy, *cases]))
