"""Finds a running gateway and calls it."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection, IncompleteRead
from pathlib import Path
from ssl import SSLCertVerificationError
from tempfile import NamedTemporaryFile
from typing import Any, NoReturn
from urllib.parse import quote, urlencode, urlsplit

import typer

from gateway.cli.whereabouts import Whereabouts, at_url, folders_to_try, in_folder, read_object
from gateway.refusals import UNAUTHENTICATED
from gateway.staff.files import trusting_only

TIMEOUT_SECONDS = 15.0
DOWNLOAD_SECONDS = 600.0
UNFINISHED = 3


_NOT_SIGNED_IN = "Sign in with `pehra sign-in`, or set PEHRA_TOKEN to a valid token."


class Remote:
    """The gateway at PEHRA_URL, or else the one in the data folder.

    It is called with PEHRA_TOKEN, or else as whoever has signed in, or else with a demo's token.
    """

    def __init__(self, data_dir: Path | None, role: str = "risk", *, as_key: str = "") -> None:
        """`role` chooses which of a demo's tokens is used. `as_key` is a secret to use in place of any token."""
        self.headers = {"Content-Type": "application/json"}
        url, token = os.environ.get("PEHRA_URL"), os.environ.get("PEHRA_TOKEN")
        self.whereabouts = found = at_url(url) if url and not data_dir else _running_in(data_dir)
        # A token meant for another gateway is not sent to this one.
        token = (
            as_key or (None if url and data_dir else token) or read_object(found.sign_in_file).get("token")
        )
        self.token = str(token or (demo_token(role, found.folder) if found.is_demo else "")).strip()
        if not self.token.isascii() or not self.token.isprintable():
            fail(f"Set PEHRA_TOKEN to a token with the role {role}.")
        try:
            self._address = urlsplit(found.url)
        except ValueError:
            fail("PEHRA_URL is not a valid URL.")
        if self._address.scheme not in ("http", "https"):
            fail("PEHRA_URL should start with http:// or https://.")

    def act_as_signed_in(self) -> None:
        self.token = str(read_object(self.whereabouts.sign_in_file).get("token") or "")

    def all_items(self, path: str, **filters: str) -> list[dict[str, Any]]:
        items: list[dict[str, Any]] = []
        cursor = ""
        while cursor is not None:
            query = urlencode(filters | {"cursor": cursor, "limit": 500}, errors="replace")
            page = self.call("GET", f"{path}?{query}")
            items += page["items"]
            cursor = page["next"]
        return items

    def call(
        self, method: str, path: str, body: object = None, timeout: float = TIMEOUT_SECONDS
    ) -> dict[str, Any]:
        answer = self.try_call(method, path, body, timeout)
        if answer.get("status") == "denied":
            fail(_messages(answer))
        return answer

    def try_call(
        self, method: str, path: str, body: object = None, timeout: float = TIMEOUT_SECONDS
    ) -> dict[str, Any]:
        """A refusal comes back as a value."""
        with self._reply(method, path, body, timeout) as reply:
            return dict(json.load(reply))

    def download(
        self, method: str, path: str, out: Path, body: object = None, timeout: float = DOWNLOAD_SECONDS
    ) -> int:
        """Returns the size. The file is private, and gets its name only once it is whole."""
        if out.exists():
            fail(f"{out} already exists. Choose another name, or remove it first.")
        try:
            with NamedTemporaryFile(dir=out.parent, prefix=f".{out.name}.") as draft:
                for piece in self._pieces(method, path, body, timeout):
                    draft.write(piece)
                draft.flush()
                os.fsync(draft.fileno())
                os.link(draft.name, out)
                return draft.tell()
        except OSError as error:
            fail(f"Cannot write {out}: {error.strerror}.")

    def _pieces(self, method: str, path: str, body: object, timeout: float) -> Iterator[bytes]:
        with self._reply(method, path, body, timeout) as reply:
            if reply.status != HTTPStatus.OK:
                fail(_messages(json.load(reply)))
            while piece := reply.read(1 << 20):
                yield piece
            # A body that stops short of its stated length raises nothing.
            if reply.length:
                raise IncompleteRead(b"")

    @contextmanager
    def _reply(self, method: str, path: str, body: object, timeout: float) -> Iterator[HTTPResponse]:
        """Redirects are not followed, so the token goes to one host only."""
        address = self._address
        try:
            connection = self._connect(timeout)
            content = body if body is None or isinstance(body, bytes) else json.dumps(body)
            headers = {"Authorization": f"Bearer {self.token}", **self.headers}
            connection.request(method, address.path.rstrip("/") + path, content, headers)
            yield connection.getresponse()
        except SSLCertVerificationError as error:
            fail(
                f"The certificate of {address.hostname} is not trusted: {error.verify_message}. "
                "For a self-signed one, set SSL_CERT_FILE to a copy of it."
            )
        except (OSError, HTTPException, ValueError, TypeError, KeyError) as error:
            fail(
                f"No usable answer from a gateway at {address.hostname} ({type(error).__name__}). Is it running?"
            )

    def _connect(self, timeout: float) -> HTTPConnection:
        host, port, certificate = (
            self._address.hostname or "",
            self._address.port,
            self.whereabouts.certificate,
        )
        if self._address.scheme == "http":
            return HTTPConnection(host, port, timeout=timeout)
        return HTTPSConnection(
            host, port, timeout=timeout, context=trusting_only(certificate) if certificate else None
        )


def _messages(refusal: dict[str, Any]) -> str:
    return " ".join(
        f"{reason['message']} {_NOT_SIGNED_IN}"
        if reason["remedy"] == UNAUTHENTICATED.remedy
        else reason["message"]
        for reason in refusal["reasons"]
    )


def _running_in(data_dir: Path | None) -> Whereabouts:
    folders = folders_to_try(data_dir)
    found = next(filter(None, map(in_folder, folders)), None)
    if found is None:
        fail(
            f"No gateway is running in {' or '.join(map(str, folders))}. "
            "Start one with `pehra up`, give --data-dir, or set PEHRA_URL."
        )
    return found


def demo_token(name: str, data_dir: Path | None) -> str:
    folder = folders_to_try(data_dir)[-1]
    tokens = (not (folder / "demo.json").exists() and _derived_tokens(folder)) or _demo_in(data_dir)["tokens"]
    if name not in tokens:
        fail(
            "The demo's tokens are agent, agent2, trader, trader2, viewer, compliance, risk, risk2 and admin."
        )
    return str(tokens[name])


def route(*parts: str | None) -> str:
    return "/v1/" + "/".join(quote(part or "", safe="") for part in parts)


def fail(message: str) -> NoReturn:
    typer.echo(message, err=True)
    raise typer.Exit(1)


def _derived_tokens(folder: Path) -> dict[str, str]:
    """A demo that is not ready has written none out, and may need staff before it can be."""
    from gateway.demo import sample
    from gateway.demo.practice import PRACTICE_FILE
    from gateway.directory.vault import KEY_FILE, Vault

    # Only a demo's folder has a simulated broker's.
    if not (folder / "broker").is_dir() or (folder / PRACTICE_FILE).exists():
        return {}
    try:
        vault = Vault(os.environ.get("PEHRA_SECRET_KEY") or (folder / KEY_FILE).read_text("utf-8").strip())
    except (OSError, ValueError):
        return {}
    return {name: sample.token_for(vault, name) for name in sample.token_holders(2)}


def _demo_in(data_dir: Path | None) -> dict[str, Any]:
    folder = folders_to_try(data_dir)[-1]
    try:
        return dict(json.loads((folder / "demo.json").read_bytes()))
    except (OSError, ValueError):
        fail(f"No demo is ready in {folder}. Give --data-dir, or set PEHRA_URL and PEHRA_TOKEN.")
