"""A webhook and a mail server on loopback, each on threads of its own."""

import base64
import email
import email.policy
import json
import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from standardwebhooks import Webhook

from gateway.services.probes import LOOPBACK, free_port


class Hook:
    """Answers with each of `statuses` in turn, and then with 204."""

    def __init__(self, *statuses):
        self.secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
        self.path = f"/{secrets.token_hex(16)}"
        self.statuses = list(statuses)
        self.requests = []
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                status = hook.statuses.pop(0) if hook.statuses else 204
                body = self.rfile.read(int(self.headers["Content-Length"]))
                hook.requests.append((self.path, dict(self.headers), body, status))
                self.send_response(status)
                self.send_header("Location", "/elsewhere")
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer((LOOPBACK, 0), Handler)
        self.url = f"http://{LOOPBACK}:{self._server.server_port}{self.path}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def target(self):
        return {"kind": "webhook", "url": self.url, "secret": self.secret}

    def told(self, topic, about=""):
        """The `data` of each alert that it took, after the standard's own library has checked its signature."""
        taken = [
            Webhook(self.secret).verify(body, headers)
            for _, headers, body, status in self.requests
            if status == 204
        ]
        return [
            each["data"]
            for each in taken
            if each["type"] == topic and about in json.dumps(each["data"]["items"])
        ]


class Mailbox:
    def __init__(self, **options):
        self.messages = []
        self.logins = []
        self._controller = Controller(self, LOOPBACK, free_port(), authenticator=self._check, **options)
        self.target = {
            "kind": "email",
            "host": LOOPBACK,
            "port": self._controller.port,
            "sender": "pehra@firm.test",
            "to": ["risk1@firm.test"],
        }

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()

    def _check(self, _server, _session, _envelope, _mechanism, given):
        self.logins.append((given.login.decode(), given.password.decode()))
        return AuthResult(success=True)

    async def handle_DATA(self, _server, _session, envelope):  # noqa: N802
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"
