"""`pehra alerts`."""

import base64
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlencode

import typer

from gateway.cli.backup import text_of
from gateway.cli.display import say, say_json, say_table
from gateway.cli.options import AsJson, DataDir, Reason
from gateway.cli.remote import Remote, fail, route
from gateway.rules.typed import names_in

TEST_SECONDS = 30

Topics = Annotated[list[str] | None, typer.Option(help="Send only this topic. Repeat for each.")]

app = typer.Typer(rich_markup_mode=None)
alerts = typer.Typer(
    help="See alerts, and choose where they go.", no_args_is_help=True, rich_markup_mode=None
)
app.add_typer(alerts, name="alerts")


@alerts.command("list")
def list_alerts(topic: str = "", limit: int = 50, data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """List the newest alerts, and the state of their delivery."""
    query = urlencode({"topic": topic, "limit": limit}, errors="replace")
    answer = Remote(data_dir).call("GET", f"/v1/alerts?{query}")
    if as_json:
        say_json(answer)
    elif answer["items"]:
        say_table("Alerts:", ("at", "title", "delivery", "first_item"), map(_in_words, answer["items"]))
    else:
        say("There are no alerts.")


@alerts.command()
def destinations(data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """List where alerts go."""
    answer = Remote(data_dir).call("GET", "/v1/alert-destinations")
    if as_json:
        say_json(answer)
    elif answer["items"]:
        rows = ({**each, "topics": ", ".join(each["topics"]) or "all"} for each in answer["items"])
        say_table("Destinations:", ("name", "kind", "address", "topics"), rows)
    else:
        say("Alerts go nowhere yet. Add a destination with `pehra alerts webhook` or `pehra alerts email`.")


@alerts.command()
def webhook(
    name: str,
    reason: Reason,
    url: Annotated[str | None, typer.Option(help="If the URL holds a secret, use --url-file.")] = None,
    url_file: Path | None = None,
    secret_file: Annotated[
        Path | None, typer.Option(help="Holds the signing secret. Otherwise one is made, and shown once.")
    ] = None,
    topic: Topics = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Add a signed webhook, or replace the destination of this name."""
    if (url is None) == (url_file is None):
        fail("Give either --url or --url-file.")
    made = None if secret_file else f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
    target = {
        "kind": "webhook",
        "url": text_of(url_file).strip() if url_file else url,
        "secret": text_of(secret_file).strip() if secret_file else made,
    }
    _put(Remote(data_dir, "admin"), name, target, topic, reason, as_json=as_json, new_secret=made)


@alerts.command()
def email(
    name: str,
    host: Annotated[str, typer.Option(help="The mail server.")],
    sender: Annotated[str, typer.Option("--from")],
    to: Annotated[list[str], typer.Option(help="Repeat for each.")],
    reason: Reason,
    port: int = 587,
    security: Annotated[str | None, typer.Option(help="tls, starttls, or on loopback none.")] = None,
    username: str | None = None,
    password_file: Annotated[Path | None, typer.Option(help="Otherwise it is asked for.")] = None,
    topic: Topics = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Add an email destination, or replace the destination of this name."""
    password = text_of(password_file).rstrip("\r\n") if password_file else None
    if username and password is None:
        password = typer.prompt("The mail server's password", hide_input=True, err=True)
    server = {"host": host, "port": port, "security": security, "username": username, "password": password}
    target = {"kind": "email", "sender": sender, "to": names_in(" ".join(to)), **server}
    _put(Remote(data_dir, "admin"), name, target, topic, reason, as_json=as_json)


@alerts.command()
def remove(name: str, reason: Reason, data_dir: DataDir = None) -> None:
    """Remove a destination. What it has not been sent yet is given up."""
    query = urlencode({"reason": reason}, errors="replace")
    Remote(data_dir, "admin").call("DELETE", f"{route('alert-destinations', name)}?{query}")
    say(f"Removed {name}.")


@alerts.command("test")
def try_destination(name: str, data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """Send a test alert to a destination now."""
    path = route("alert-destinations", name, "test")
    answer = Remote(data_dir, "admin").call("POST", path, timeout=TEST_SECONDS)
    if as_json:
        say_json(answer)
    if not answer["delivered"]:
        fail(f"Not delivered: {answer['problem']}.")
    if not as_json:
        say(f"Delivered to {name}.")


def _put(
    remote: Remote,
    name: str,
    target: Mapping[str, object],
    topics: list[str] | None,
    reason: str,
    *,
    as_json: bool,
    new_secret: str | None = None,
) -> None:
    asked = {"target": target, "topics": names_in(" ".join(topics or ())), "reason": reason}
    answer = remote.call("PUT", route("alert-destinations", name), asked)
    if as_json:
        say_json(answer | ({"secret": new_secret} if new_secret else {}))
        return
    say(f"Alerts now go to {answer['address']}. Try it with `pehra alerts test {name}`.")
    if new_secret:
        say(f"Give the receiver this signing secret, which is not shown again: {new_secret}")


def _in_words(alert: Mapping[str, Any]) -> dict[str, object]:
    states = (
        f"{each['destination']}: {each['state']}" + (f" ({each['problem']})" if each["problem"] else "")
        for each in alert["deliveries"]
    )
    return {**alert, "delivery": "; ".join(states) or "no destination", "first_item": alert["items"][0]}
