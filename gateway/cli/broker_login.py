"""`pehra login`: all that one account needs each morning."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gateway.cli.display import say, say_json
from gateway.cli.key_login import day_token
from gateway.cli.options import AsJson, DataDir, SecretsFile, Stdin
from gateway.cli.own_install import SECRET_FILE, TOKEN_FILE, Choices, own_client
from gateway.cli.patience import wait_for_stores
from gateway.cli.remote import Remote, fail, route
from gateway.cli.secret_io import keeping, private_remote, secret_in
from gateway.clock import in_ist

if TYPE_CHECKING:
    from gateway.cli.answers import Answers

# Two calls to the broker, each within its longest time-out.
LOGIN_SECONDS = 75.0

Client = Annotated[str, typer.Argument(metavar="[CLIENT]", help="Else, your own or the only one.")]
# `code` is what some brokers call theirs.
_SIGN_IN_FIELDS = "password", "sign_in_code"


def login(
    client: Client = "",
    again: Annotated[
        bool, typer.Option("--again", help="Log in at the broker even if a login is live.")
    ] = False,
    name: Annotated[str, typer.Option(help="Who to sign in to Pehra as, if nobody is signed in.")] = "",
    stdin: Stdin = False,
    file: SecretsFile = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Log in at the broker for the day, and log in the agent's key if `pehra init` made it.

    A script gives the broker's values, such as request_token, and to sign in also password and sign_in_code.
    """
    from gateway.cli.answers import Answers
    from gateway.cli.signing_in import sign_in_if_needed

    remote, answers = private_remote(data_dir, "risk"), Answers(from_stdin=stdin, file=file)
    wait_for_stores(remote)
    choices = Choices.kept_in(remote.whereabouts.folder)
    sign_in_if_needed(remote, name or choices.name, answers, _SIGN_IN_FIELDS[1])
    client = client or own_client(remote)
    form = remote.call("GET", route("clients", client, "broker-login"))
    answers.allow_only([*(each["name"] for each in form["asks"]), *_SIGN_IN_FIELDS])
    account = log_in_at_broker(remote, form, answers, again=again)
    if not as_json:
        _say_login(account, is_new=account is not form["account"])
    key_until = log_key_in(remote, choices) if client == choices.client_id else None
    if as_json:
        say_json(account | {"key_logged_in_until": key_until})
    elif key_until:
        say(f"The agent's key is logged in until {in_ist(key_until)} IST.")


def log_in_at_broker(
    remote: Remote, form: dict[str, Any], answers: "Answers", *, again: bool = False
) -> dict[str, Any]:
    account: dict[str, Any] = form["account"]
    asks = form["asks"]
    client, is_given = account["client_id"], any(answers.has(each["name"]) for each in asks)
    if account["login"] == "live" and not (again or is_given):
        return account
    path = route("clients", client, "broker-login")
    if account["simulated"] and not is_given:
        answers = _simulated_answers(remote, client, asks) or answers
    if lasting := [each for each in asks if not each["is_daily"]]:
        store_credentials(remote, client, lasting, answers, "Given at the daily login.")
        form = remote.call("GET", path)
    daily = [each for each in asks if each["is_daily"]]
    if form["page"] and not any(answers.has(each["name"]) for each in daily):
        say(f"Sign in at {account['broker_title']}, on this page:", to_errors=True)
        say(f"  {form['page']}", to_errors=True)
        say("Then paste the address that your browser ends up at, or just the code in it.", to_errors=True)
    return remote.call("POST", path, {"values": _gather(daily, answers)}, LOGIN_SECONDS)


def store_credentials(
    remote: Remote, client: str, wanted: list[dict[str, Any]], answers: "Answers", reason: str
) -> dict[str, Any]:
    asked = {"credentials": _gather(wanted, answers), "reason": reason}
    return remote.call("PATCH", route("clients", client, "broker-credentials"), asked)


def log_key_in(remote: Remote, choices: Choices) -> str | None:
    """Until when. A token that still works is kept, since an agent may hold a copy of it."""
    folder = remote.whereabouts.folder
    if not (folder and choices.key_id):
        return None
    key, token_file = remote.call("GET", route("keys", choices.key_id)), folder / TOKEN_FILE
    if key["state"] == "expired":
        rotation = f"pehra keys rotate {key['id']} --out {folder / SECRET_FILE} --reason Renewal"
        fail(f"The agent's key has expired. Run `{rotation}`, and then this again.")
    if key["state"] != "active" or not (folder / SECRET_FILE).exists():
        say(f"The agent's key is revoked, or {SECRET_FILE} is gone. Use `pehra keys log-in`.", to_errors=True)
        return None
    if key["logged_in_until"] and _works(token_file, folder):
        return str(key["logged_in_until"])
    with keeping(token_file) as keep:
        day = day_token(remote, key["id"], secret_in(folder / SECRET_FILE))
        keep(day["access_token"])
    return str(day["ends_at"])


def _works(token_file: Path, folder: Path) -> bool:
    token = secret_in(token_file) if token_file.exists() else ""
    return token.startswith("pehra_") and "key_id" in Remote(folder, as_key=token).try_call("GET", "/v1/me")


def _gather(wanted: list[dict[str, Any]], answers: "Answers") -> dict[str, str]:
    values = {}
    for each in wanted:
        note = " (Enter keeps it)" if each["is_stored"] else " (optional)" if each["is_optional"] else ""
        value = answers.ask(each["name"], each["label"] + note, optional=bool(note), hidden=each["is_secret"])
        if value or answers.has(each["name"]):
            values[each["name"]] = value
    return values


def _simulated_answers(remote: Remote, client: str, asks: list[dict[str, Any]]) -> "Answers | None":
    """The simulated broker's credentials follow from its secret, which is in the data folder."""
    from brokers.sim.tokens import login_code
    from gateway.cli.answers import Answers
    from gateway.demo.credentials import broker_secret_in, lasting_credentials

    if (secret := broker_secret_in(remote.whereabouts.folder)) is None:
        return None
    daily = {each["name"]: login_code(secret, client) for each in asks if each["is_daily"]}
    return Answers.of(lasting_credentials(secret, client) | daily)


def _say_login(account: dict[str, Any], *, is_new: bool) -> None:
    where = "the simulated broker (paper trading)" if account["simulated"] else account["broker_title"]
    until = f" until {in_ist(account['login_expires_at'])} IST" if account["login_expires_at"] else ""
    say(f"{account['client_id']} is {'' if is_new else 'already '}logged in at {where}{until}.")
    for warning in account["warnings"]:
        say(f"Warning: {warning}")
