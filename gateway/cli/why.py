"""`pehra why` and `pehra case`."""

import json
import os
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlencode

import typer

from gateway.cli.display import say, say_json, say_table
from gateway.cli.options import AsJson, DataDir, Reason
from gateway.cli.remote import UNFINISHED, Remote, fail, route

# The first look at a past revision compiles it.
ANSWER_SECONDS_MAX = 120.0

app = typer.Typer(rich_markup_mode=None)

AnyId = Annotated[
    str,
    typer.Argument(
        metavar="ID",
        help="An order, decision, trace or approval ID, an idempotency key, a tag, or an order or trade number.",
    ),
]
Client = Annotated[str | None, typer.Option(help="Whose, if several orders have the ID.")]
Day = Annotated[str | None, typer.Option("--date", help="On which day in IST, such as 2027-01-04.")]


@app.command()
def why(
    wanted: AnyId,
    client: Client = None,
    day: Day = None,
    brief: Annotated[bool, typer.Option("--brief", help="Give the account, without the chain.")] = False,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Say why an order was sent or denied, and what became of it. Exits with 3 if several have the ID."""
    query = urlencode({"client_id": client or "", "date": day or ""}, errors="replace")
    path = f"{route('why', wanted.encode(errors='replace').decode())}?{query}"
    answer = Remote(data_dir, "compliance").call("GET", path, timeout=ANSWER_SECONDS_MAX)
    if as_json:
        say_json(answer)
    else:
        _say_answer(answer, brief=brief)
    if answer["status"] == "several":
        raise typer.Exit(UNFINISHED)


@app.command()
def case(
    wanted: AnyId,
    out: Annotated[
        Path, typer.Option(help="The page, such as case.html. Its proof goes to case.proof.json.")
    ],
    client: Client = None,
    day: Day = None,
    reason: Reason = "",
    unsealed: Annotated[
        bool,
        typer.Option("--unsealed", help="For a regulator: seal nothing, and withhold nothing."),
    ] = False,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Write one order's case file: a printable page, and a proof that needs no gateway to check."""
    if out.is_dir():
        fail(f"{out} is a folder. Name a file, such as {out / 'case.html'}.")
    proof_file = out.with_suffix(".proof.json")
    for path in (out, proof_file):
        if path.exists():
            fail(f"{path} already exists. Choose another name, or remove it first.")
    asked = {"id": wanted, "client_id": client, "date": day, "reason": reason or None, "unsealed": unsealed}
    taken = Remote(data_dir, "compliance").call("POST", "/v1/case-files", asked, ANSWER_SECONDS_MAX)
    _write_new(proof_file, json.dumps(taken["proof"], indent=1))
    _write_new(out, taken["html"])
    if as_json:
        say_json(
            {
                "case_id": taken["case_id"],
                "sealed": taken["sealed"],
                "page": str(out),
                "proof": str(proof_file),
            }
        )
        return
    say(f"Wrote {out} and {proof_file}.")
    if taken["sealed"]:
        say(
            f"Records sealed, as they may concern other accounts: {taken['sealed']}. --unsealed gives them whole."
        )


def _write_new(path: Path, text: str) -> None:
    try:
        with open(
            path, "x", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)
        ) as file:
            file.write(text)
    except OSError as error:
        fail(f"Cannot write {path}: {error.strerror}.")


def _say_answer(answer: dict[str, Any], *, brief: bool) -> None:
    for sentence in answer["account"]:
        say(sentence)
    if answer["status"] == "several":
        rows = (match | {"at_IST": _shown(match["at"])} for match in answer["matches"])
        title = "The newest matches:" if answer["more"] else "Matches:"
        say_table(title, ("id", "what", "at_IST", "client_id", "symbol"), rows)
        return
    for note in answer["notes"]:
        say(f"Note: {note}")
    if brief:
        return
    say("")
    _say_pairs({"order_id": answer["order_id"], **(answer["order"] or {})}, indent="")
    for number, step in enumerate(answer["steps"], 1):
        say("")
        say(f"{number}. {_shown(step['at'])} IST  {step['title']}")
        _say_pairs(step["details"] | {f"Wire {name}": value for name, value in (step["wire"] or {}).items()})
        if step["decision"]:
            _say_decision(step["decision"])


def _say_decision(decision: dict[str, Any]) -> None:
    if claim := decision["callers_claim"]:
        say(f"   {claim['note']}")
        _say_pairs(
            {name: json.dumps(text, ensure_ascii=False) for name, text in claim.items() if name != "note"},
            "     ",
        )
    _say_pairs({"SIR": decision["sir"], "Body, not valid": decision["unparsed"]})
    for reason in decision["reasons"] + decision["warnings"]:
        say(f"   {reason['code']}: {reason['message']}")
    applied = [each for each in decision["controls"] if each["result"] != "not_applicable"]
    if applied:
        say("   Controls:")
    for control in applied:
        limit = f" (against {control['limit']})" if control["limit"] else ""
        say(f"     {control['result']:8}{control['title']:32}{control['observed']}{limit}")
    _say_pairs(
        {"Did not apply": ", ".join(each["name"] for each in decision["controls"] if each not in applied)}
    )
    groups: dict[str, list[str]] = {}
    for path, value in [
        *decision["facts"].items(),
        *((f"limits.{n}", v) for n, v in decision["limits"].items()),
    ]:
        group, _, name = path.partition(".")
        groups.setdefault(group, []).append(f"{name} {value}".strip())
    if groups:
        say("   Facts and limits at the time:")
        _say_pairs({group: "; ".join(values) for group, values in groups.items()}, "     ")


def _say_pairs(pairs: dict[str, Any], indent: str = "   ") -> None:
    for name, value in pairs.items():
        if value not in (None, ""):
            shown = json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else value
            say(f"{indent}{name.replace('_', ' ')}: {shown}")


def _shown(at: str) -> str:
    return f"{datetime.fromisoformat(at):%Y-%m-%d %H:%M:%S.%f}"[:-3]
