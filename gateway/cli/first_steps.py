"""The steps of `pehra init`. Each looks at what is there, and adds only what is not."""

import os
import re
import sys
from contextlib import nullcontext, redirect_stdout
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from typing import Any, NamedTuple, get_args

import typer
from pydantic import ValidationError

from brokers.registry import broker_names
from gateway.cli import first_words
from gateway.cli.answers import Answers
from gateway.cli.borrowed_gateway import gateway_in
from gateway.cli.broker_login import log_in_at_broker, log_key_in, store_credentials
from gateway.cli.display import say, say_json, say_table
from gateway.cli.limits import name_and_value
from gateway.cli.own_install import PAPER, SECRET_FILE, Choices
from gateway.cli.patience import wait_for_stores
from gateway.cli.remote import Remote, fail, route
from gateway.cli.secret_io import keeping
from gateway.cli.signing_in import is_signed_in, set_up, sign_in_if_needed
from gateway.clients.edits import CODE_PATTERN
from gateway.demo.practice import PRACTICE_FILE
from gateway.market.instruments import Segment
from gateway.rules.limits import Limits
from gateway.rules.typed import names_in
from gateway.services.folder import default_data_dir
from gateway.staff.files import SETUP_FILE

PAPER_CLIENT = "PAPER"
KEY_LABEL = "From pehra init"
WHY = {"reason": "Set up with pehra init."}

# Each with what it bounds.
CAUTIOUS_LIMITS = {
    "order_value": (25_000, "rupees in one order"),
    "order_quantity": (1_000, "units in one order"),
    "position_lots": (1, "lots of one derivative"),
    "security_value": (50_000, "rupees in one security"),
    "open_order_value": (50_000, "rupees in open orders"),
    "exposure": (100_000, "rupees in positions and open orders"),
    "trading_value": (200_000, "rupees bought or sold in a day"),
    "turnover": (400_000, "rupees bought and sold in a day"),
    "daily_loss": (2_500, "rupees lost in a day, after which only exits pass"),
    "firm_security_value": (50_000, "rupees in one security, over all accounts"),
    "firm_exposure": (100_000, "rupees at risk, over all accounts"),
}
_FOR_ONE_ACCOUNT = {"firm_security_value": "security_value", "firm_exposure": "exposure"}


class Wishes(NamedTuple):
    choices: Choices
    segments: str
    limits: list[str]
    accept_limits: bool
    agent_address: str


def run_init(wishes: Wishes, answers: Answers, data_dir: Path | None, *, as_json: bool) -> None:
    limits = _limits_from(wishes.limits)
    _check_options(wishes)
    with redirect_stdout(sys.stderr) if as_json else nullcontext():
        folder, choices = _choose(wishes.choices, answers, data_dir)
        with gateway_in(folder, paper=choices.broker == PAPER) as was_running:
            steps = _Steps(Remote(folder), folder, choices, wishes, answers)
            steps.take_all(limits)
            needs = steps.reference_needs()
    outcome = first_words.outcome(folder, steps.choices, needs, is_running=was_running)
    say_json(outcome) if as_json else first_words.say_outcome(outcome)


@dataclass
class _Steps:
    remote: Remote
    folder: Path
    choices: Choices
    wishes: Wishes
    answers: Answers

    def take_all(self, limits: dict[str, object]) -> None:
        self._require_right_kind()
        wait_for_stores(self.remote)
        self._sign_in()
        self._add_client()
        self._add_account()
        self._set_limits(limits)
        self._add_key()
        if self.choices.broker == PAPER:
            form = self.remote.call("GET", self._client_route("broker-login"))
            log_in_at_broker(self.remote, form, Answers.of({}))
            log_key_in(self.remote, self.choices)

    def reference_needs(self) -> list[str]:
        is_uncovered = any(
            "Load the holidays" in each for each in self.remote.call("GET", "/readyz")["warnings"]
        )
        return [*self.remote.call("GET", self._client_route())["segments"], *["calendar"] * is_uncovered]

    def _require_right_kind(self) -> None:
        if self.remote.whereabouts.is_demo:
            fail("A demo is running in this folder. Choose another with --data-dir.")
        if (self.folder / PRACTICE_FILE).exists() != (self.choices.broker == PAPER):
            fail("Paper trading and a real broker never share a folder. Choose another with --data-dir.")

    def _sign_in(self) -> None:
        # Whatever PEHRA_TOKEN holds, this acts as the person.
        self.remote.act_as_signed_in()
        if (self.folder / SETUP_FILE).exists() and not is_signed_in(self.remote):
            self.choices.keep_in(self.folder)
            say(
                f"You will sign in to Pehra as {self.choices.name}, with a password and an authenticator's code."
            )
            set_up(self.remote, self.choices.name, self.answers, single_user=True, risk=False, as_json=False)
        sign_in_if_needed(self.remote, self.choices.name, self.answers, "code")
        if not self.remote.try_call("GET", "/v1/single-user").get("single_user"):
            fail("This install is a firm's. Use `pehra clients`, `pehra broker-account` and `pehra keys`.")

    def _add_client(self) -> None:
        if "client_id" not in self.remote.try_call("GET", self._client_route()):
            asked = {"client_id": self.choices.client_id, "segments": names_in(self.wishes.segments.lower())}
            self.remote.call("POST", "/v1/clients", asked | WHY)
        if not self.choices.key_id:
            self.choices.keep_in(self.folder)

    def _add_account(self) -> None:
        if self.choices.broker == PAPER:
            return
        client, path = self.choices.client_id, self._client_route("broker-account")
        account = self.remote.call("GET", path)
        is_new = account["login"] == "none" and not any(each["is_stored"] for each in account["credentials"])
        if self.choices.key_id and not self.wishes.choices.broker:
            # It may have been moved since.
            self.choices = self.choices._replace(broker=account["broker"])
        elif account["broker"] != self.choices.broker:
            if account["account_id"] or not is_new:
                fail(f"{client} is at {account['broker']}. `pehra broker-account set` moves it.")
            account = self.remote.call("PUT", path, {"broker": self.choices.broker} | WHY)
        lasting = [each for each in account["credentials"] if not each["is_daily"]]
        if wanted := [
            each for each in lasting if not each["is_stored"] and (is_new or not each["is_optional"])
        ]:
            say(f"Give the credentials of your app at {account['broker_title']}. They are stored encrypted.")
            self.answers.assume("client_code", client)
            store_credentials(self.remote, client, wanted, self.answers, WHY["reason"])

    def _set_limits(self, limits: dict[str, object]) -> None:
        in_force = self.remote.call("GET", self._client_route("limits"))
        unset = {
            name: value for name, value in limits.items() if in_force[name]["set_by"] in (None, "default")
        }
        if not unset:
            say("The limits are set already, and stay as they are. `pehra limits set` changes them.")
            return
        rows = (
            {"limit": name, "value": value, "bounds": CAUTIOUS_LIMITS.get(name, ("", ""))[1]}
            for name, value in unset.items()
        )
        say_table("Limits:", ("limit", "value", "bounds"), rows)
        if not self.wishes.accept_limits and (
            self.answers.is_scripted or not typer.confirm("Accept these?", default=True, err=True)
        ):
            fail("No limit is set yet. Run this again, with --accept-limits or with --limit NAME=VALUE.")
        self.remote.call("PATCH", "/v1/limits/firm", {"limits": unset} | WHY)

    def _add_key(self) -> None:
        if not self.remote.call("GET", self._client_route("static-ips"))["primary"]:
            self.remote.call(
                "PUT", self._client_route("static-ips"), {"primary": self.wishes.agent_address} | WHY
            )
        if self.choices.key_id:
            return
        keys = self.remote.all_items("/v1/keys", client_id=self.choices.client_id)
        key = next((each for each in keys if each["label"] == KEY_LABEL and each["state"] == "active"), None)
        if key is None or not (self.folder / SECRET_FILE).exists():
            key = self._issue(key)
        self.choices = self.choices._replace(key_id=key["id"])
        self.choices.keep_in(self.folder)
        if not key["designated"]:
            say(
                f"Another key is the designated one. To use this one: pehra keys change {key['id']} --designate"
            )

    def _issue(self, unsaved: dict[str, Any] | None) -> dict[str, Any]:
        """A key whose secret was never saved gets a new one, so that it keeps its designation."""
        if (self.folder / SECRET_FILE).exists():
            fail(f"{self.folder / SECRET_FILE} is not from `pehra init`. Move it away, and run this again.")
        with keeping(self.folder / SECRET_FILE) as keep:
            if unsaved:
                key = self.remote.call("POST", route("keys", unsaved["id"], "rotation"), WHY)
            else:
                key = self.remote.call("POST", self._client_route("keys"), {"label": KEY_LABEL} | WHY)
            keep(key["secret"])
        return key

    def _client_route(self, *more: str) -> str:
        return route("clients", self.choices.client_id, *more)


def _choose(wished: Choices, answers: Answers, data_dir: Path | None) -> tuple[Path, Choices]:
    given = data_dir or os.environ.get("PEHRA_DATA_DIR")
    named = Path(given).expanduser().resolve() if given else None
    broker = wished.broker or Choices.kept_in(named).broker or _ask_for_broker(answers)
    if broker not in (PAPER, *broker_names()):
        fail(f"--broker should be one of: {', '.join((PAPER, *broker_names()))}.")
    # The default folder is never paper's, so a command without --data-dir cannot mistake one for the other.
    real = default_data_dir()
    folder = named or (real.with_name("pehra-paper") if broker == PAPER else real)
    kept = Choices.kept_in(folder)
    client_id = (
        wished.client_id or kept.client_id or (PAPER_CLIENT if broker == PAPER else _ask_for_client(answers))
    )
    if not re.fullmatch(CODE_PATTERN, client_id):
        fail("A client code has up to 32 letters, digits, hyphens and underscores.")
    if kept.key_id and (kept.client_id != client_id or (kept.broker == PAPER) != (broker == PAPER)):
        fail(f"This folder is set up for {kept.client_id} at {kept.broker}. Choose another with --data-dir.")
    return folder, Choices(broker, wished.name or kept.name or "admin", client_id, kept.key_id)


def _ask_for_broker(answers: Answers) -> str:
    if answers.is_scripted:
        fail("Give --broker.")
    names = PAPER, *broker_names()
    say("Paper trading uses a simulated broker and invented prices. The others use real money.")
    while (name := str(typer.prompt(f"Broker ({', '.join(names)})", PAPER, err=True)).lower()) not in names:
        say("That is not one of them.", to_errors=True)
    return name


def _ask_for_client(answers: Answers) -> str:
    if answers.is_scripted:
        fail("Give --client, with your client code at the broker.")
    return str(typer.prompt("Your client code at the broker", err=True)).strip().upper()


def _check_options(wishes: Wishes) -> None:
    if not set(names_in(wishes.segments.lower())) <= set(get_args(Segment)):
        fail(f"--segments takes only: {', '.join(get_args(Segment))}.")
    try:
        ip_address(wishes.agent_address)
    except ValueError:
        fail("--agent-address should be one IPv4 or IPv6 address.")


def _limits_from(pairs: list[str]) -> dict[str, object]:
    """Checked before anything is started or asked for."""
    own = dict(map(name_and_value, pairs))
    if emptied := [name for name, value in own.items() if value is None]:
        fail(f"--limit {emptied[0]} needs a value.")
    if unknown := sorted(own.keys() - Limits.model_fields.keys()):
        fail(f"--limit {unknown[0]}: there is no such limit. docs/limits.md lists them.")
    limits: dict[str, object] = {name: value for name, (value, _) in CAUTIOUS_LIMITS.items()} | own
    limits |= {name: limits[like] for name, like in _FOR_ONE_ACCOUNT.items() if name not in own}
    try:
        Limits.model_validate(limits)
    except ValidationError as error:
        fault = error.errors()[0]
        fail(f"--limit {fault['loc'][0]}: {fault['msg'].removeprefix('Value error, ')}.")
    return limits
