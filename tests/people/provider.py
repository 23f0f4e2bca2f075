"""A small OpenID Connect provider on loopback, which signs in whoever it is told to and can be made to lie."""

import base64
import hashlib
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import ECKey

CLIENT_ID, CLIENT_SECRET = "pehra", "the-client-secret"


def new_key():
    return ECKey.generate_key("P-256", {"kid": "one"})


def signed(claims, key):
    return jwt.encode({"alg": "ES256", "kid": "one"}, claims, key)


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.issuer = f"http://127.0.0.1:{self.server_port}"
        self.key = new_key()
        self.claims, self.sign, self.grants = {}, signed, {}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    @property
    def settings(self):
        return {"oidc_issuer": self.issuer, "oidc_client_id": CLIENT_ID, "oidc_client_secret": CLIENT_SECRET}

    def authorize(self, url):
        """Where the browser is sent back to."""
        asked, code, now = dict(parse_qsl(urlsplit(url).query)), secrets.token_urlsafe(), int(time.time())
        assert (asked["response_type"], asked["code_challenge_method"]) == ("code", "S256")
        claims = {
            "iss": self.issuer,
            "aud": asked["client_id"],
            "iat": now,
            "exp": now + 300,
            "nonce": asked["nonce"],
        }
        claims = {name: value for name, value in (claims | self.claims).items() if value is not None}
        self.grants[code] = asked, self.sign(claims, self.key)
        return f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        issuer = self.server.issuer
        if self.path == "/keys":
            self._answer(200, {"keys": [self.server.key.as_dict(private=False)]})
        else:
            paths = {"authorization_endpoint": "authorize", "token_endpoint": "token", "jwks_uri": "keys"}
            self._answer(200, {"issuer": issuer} | {name: f"{issuer}/{path}" for name, path in paths.items()})

    def do_POST(self):
        """It lets a code be used twice, so that the gateway's own check is what a test sees."""
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        asked, id_token = self.server.grants.get(form["code"], ({}, None))
        challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).decode()
        login = "Basic " + base64.b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode()
        given = challenge.rstrip("="), form["redirect_uri"], self.headers["Authorization"]
        if given == (asked.get("code_challenge"), asked.get("redirect_uri"), login):
            self._answer(200, {"id_token": id_token, "token_type": "Bearer", "access_token": "unused"})
        else:
            self._answer(400, {"error": "invalid_grant"})

    def _answer(self, status, content):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_):
        pass
