"""One HTTP exchange, which says whether a request that failed may have arrived."""

import json
import ssl
import threading
import time
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from gateway.client.answers import Unreachable
from gateway.client.tracing import trace_headers

# Well under the gateway's own limit, so that a request never meets a connection that is being closed.
IDLE_SECONDS_MAX = 20


class ReplyLost(Unreachable):
    """The request may have arrived."""


class Reply(NamedTuple):
    status: int
    body: dict[str, Any]


class Transport:
    """Each thread keeps its own connection. Redirects are not followed, so the token goes to one host only."""

    def __init__(self, url: str, timeout: float, tls: ssl.SSLContext | None) -> None:
        self._address = urlsplit(url)
        if self._address.scheme not in ("http", "https") or not self._address.hostname:
            raise ValueError("The gateway's URL should look like https://host:port.")
        self._tls = (tls or ssl.create_default_context()) if self._address.scheme == "https" else None
        self._timeout = timeout
        self._kept = threading.local()

    def send(self, token: str, method: str, path: str, body: object, headers: dict[str, str]) -> Reply:
        # The library's own error would quote the token.
        if not token.isascii() or not token.isprintable():
            raise ValueError("The token holds a character that no token has.")
        content = None if body is None else json.dumps(body, default=str).encode()
        headers = {
            "Authorization": f"Bearer {token}",
            "Content-Type": "application/json",
            **trace_headers(),
            **headers,
        }
        connection = self._connection()
        try:
            connection.request(method, self._address.path.rstrip("/") + path, content, headers)
            response = connection.getresponse()
            reply = Reply(response.status, dict(json.load(response)))
        except (OSError, HTTPException, ValueError, TypeError) as error:
            connection.close()
            raise ReplyLost(
                f"No usable answer from {self._address.hostname} ({type(error).__name__})."
            ) from None
        self._kept.connection, self._kept.at = connection, time.monotonic()
        return reply

    def close(self) -> None:
        """Closes this thread's connection."""
        if connection := vars(self._kept).pop("connection", None):
            connection.close()

    def _connection(self) -> HTTPConnection:
        kept: HTTPConnection | None = getattr(self._kept, "connection", None)
        if kept and kept.sock and time.monotonic() - self._kept.at < IDLE_SECONDS_MAX:
            del self._kept.connection
            return kept
        self.close()
        host, port = self._address.hostname or "", self._address.port
        connection = (
            HTTPSConnection(host, port, timeout=self._timeout, context=self._tls)
            if self._tls
            else HTTPConnection(host, port, timeout=self._timeout)
        )
        try:
            connection.connect()
        except OSError as error:
            raise Unreachable(f"Cannot connect to {host} ({type(error).__name__}).") from None
        return connection
