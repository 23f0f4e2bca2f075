"""Finds a running gateway and calls it."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection, IncompleteRead
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, NoReturn
from urllib.parse import quote, urlsplit

import typer

from gateway.services.folder import default_data_dir

TIMEOUT_SECONDS = 15.0
DOWNLOAD_SECONDS = 600.0
UNFINISHED = 3


class Remote:
    """Uses PEHRA_URL and PEHRA_TOKEN, or else the demo in the data folder."""

    def __init__(self, data_dir: Path | None, role: str = "risk") -> None:
        """`role` chooses which of a demo's tokens is used."""
        url, token = os.environ.get("PEHRA_URL"), os.environ.get("PEHRA_TOKEN")
        if data_dir or not url:
            demo = _demo_in(data_dir)
            # A token meant for another gateway is not sent to this one.
            url, token = demo["url"], (not url and token) or demo["tokens"][role]
        if not token or not token.isascii() or not token.strip().isprintable():
            fail(f"Set PEHRA_TOKEN to a token with the role {role}.")
        try:
            self._address = urlsplit(str(url))
        except ValueError:
            fail("PEHRA_URL is not a valid URL.")
        self._headers = {"Authorization": f"Bearer {token.strip()}", "Content-Type": "application/json"}
        if self._address.scheme not in ("http", "https"):
            fail("PEHRA_URL should start with http:// or https://.")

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
            connect = HTTPSConnection if address.scheme == "https" else HTTPConnection
            connection = connect(address.hostname or "", address.port, timeout=timeout)
            content = body if body is None or isinstance(body, bytes) else json.dumps(body)
            connection.request(method, address.path.rstrip("/") + path, content, self._headers)
            yield connection.getresponse()
        except (OSError, HTTPException, ValueError, TypeError, KeyError) as error:
            fail(
                f"No usable answer from a gateway at {address.hostname} ({type(error).__name__}). Is it running?"
            )


def _messages(refusal: dict[str, Any]) -> str:
    return " ".join(reason["message"] for reason in refusal["reasons"])


def demo_token(name: str, data_dir: Path | None) -> str:
    folder = _demo_folder(data_dir)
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


def _demo_folder(data_dir: Path | None) -> Path:
    return Path(data_dir or os.environ.get("PEHRA_DATA_DIR") or default_data_dir(demo=True)).expanduser()


def _derived_tokens(folder: Path) -> dict[str, str]:
    """A demo that is not ready has written none out, and may need staff before it can be."""
    from gateway.demo import sample
    from gateway.directory.vault import KEY_FILE, Vault

    # Only a demo's folder has a simulated broker's.
    if not (folder / "broker").is_dir():
        return {}
    try:
        vault = Vault(os.environ.get("PEHRA_SECRET_KEY") or (folder / KEY_FILE).read_text("utf-8").strip())
    except (OSError, ValueError):
        return {}
    return {name: sample.token_for(vault, name) for name in sample.token_holders(2)}


def _demo_in(data_dir: Path | None) -> dict[str, Any]:
    folder = _demo_folder(data_dir)
    try:
        return dict(json.loads((folder / "demo.json").read_bytes()))
    except (OSError, ValueError):
        fail(f"No demo is ready in {folder}. Give --data-dir, or set PEHRA_URL and PEHRA_TOKEN.")
