"""The firm's OpenID Connect provider: where it is, and who it says someone is."""

import asyncio
import json
import time
from typing import Any, NamedTuple
from urllib.parse import quote

import aiohttp
from authlib.oauth2.rfc6749.parameters import prepare_grant_uri
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from joserfc import jwt
from joserfc.errors import JoseError
from joserfc.jwk import KeySet

from brokers.http import open_session, read_body
from gateway.clock import Clock
from gateway.errors import Unavailable
from gateway.staff.settings import is_private_channel

PART = "the OpenID Connect provider"
TIMEOUT_SECONDS = 5
DISCOVERY_SECONDS = 300
RETRY_SECONDS = 2
LEEWAY_SECONDS = 60
# None that uses a shared secret, which a public key could be passed off as.
ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512")


class NotVouchedFor(Exception):
    """The provider refused the code, or its token failed a check."""


class _Endpoints(NamedTuple):
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    wants_secret_in_body: bool


class Provider:
    def __init__(self, issuer: str, client_id: str, client_secret: str | None, clock: Clock) -> None:
        self.issuer = issuer
        self._client_id = client_id
        self._client_secret = client_secret
        self._clock = clock
        self._known: _Endpoints | str = ""
        self._known_until = 0.0
        self._discovering = asyncio.Lock()

    async def authorization_url(self, redirect_url: str, state: str, nonce: str, verifier: str) -> str:
        endpoint = (await self._endpoints()).authorization_endpoint
        proof = {"code_challenge": create_s256_code_challenge(verifier), "code_challenge_method": "S256"}
        asking = self._client_id, "code", redirect_url, "openid email", state
        return str(prepare_grant_uri(endpoint, *asking, nonce=nonce, **proof))

    async def claims_for(self, code: str, redirect_url: str, nonce: str, verifier: str) -> dict[str, Any]:
        endpoints, headers = await self._endpoints(), {}
        form = {"grant_type": "authorization_code", "code": code, "redirect_uri": redirect_url}
        form |= {"code_verifier": verifier, "client_id": self._client_id}
        if self._client_secret and endpoints.wants_secret_in_body:
            form["client_secret"] = self._client_secret
        elif self._client_secret:
            login = quote(self._client_id, safe=""), quote(self._client_secret, safe="")
            headers["Authorization"] = aiohttp.encode_basic_auth(*login)
        id_token = (await _fetch("POST", endpoints.token_endpoint, form, headers)).get("id_token")
        if not isinstance(id_token, str):
            raise NotVouchedFor("the provider did not take the code")
        # Read each time, so that a key which the provider has withdrawn or added counts at once.
        return self._checked(id_token, await _fetch("GET", endpoints.jwks_uri), nonce)

    def _checked(self, id_token: str, keys: Any, nonce: str) -> dict[str, Any]:
        wanted = jwt.JWTClaimsRegistry(
            self._clock.now_ms() // 1000,
            LEEWAY_SECONDS,
            iss={"essential": True, "value": self.issuer},
            aud={"essential": True, "value": self._client_id},
            nonce={"essential": True, "value": nonce},
            sub={"essential": True},
            exp={"essential": True},
            iat={"essential": True},
        )
        try:
            claims = jwt.decode(id_token, KeySet.import_key_set(keys), ALGORITHMS).claims
            wanted.validate(claims)
        except (JoseError, ValueError, TypeError, KeyError, AttributeError) as error:
            raise NotVouchedFor(f"the provider's token failed a check ({type(error).__name__})") from None
        is_for_us_alone = claims["aud"] in (self._client_id, [self._client_id])
        if claims.get("azp", self._client_id if is_for_us_alone else None) != self._client_id:
            raise NotVouchedFor("the provider's token was issued to another application")
        return claims

    async def _endpoints(self) -> _Endpoints:
        """A failure is remembered too, so that strangers cannot set the gateway on the provider."""
        async with self._discovering:
            if time.monotonic() >= self._known_until:
                try:
                    self._known, seconds = await self._discover(), DISCOVERY_SECONDS
                except Unavailable as failure:
                    self._known, seconds = failure.detail, RETRY_SECONDS
                self._known_until = time.monotonic() + seconds
        if isinstance(self._known, str):
            raise Unavailable(PART, self._known)
        return self._known

    async def _discover(self) -> _Endpoints:
        found = await _fetch("GET", f"{self.issuer.rstrip('/')}/.well-known/openid-configuration")
        if found.get("issuer") != self.issuer:
            raise Unavailable(PART, "its discovery document does not name PEHRA_OIDC_ISSUER as the issuer")
        authorization, token, keys = urls = [str(found.get(name)) for name in _Endpoints._fields[:3]]
        if not all(map(is_private_channel, urls)):
            raise Unavailable(PART, "its discovery document lacks an https:// endpoint")
        methods = str(found.get("token_endpoint_auth_methods_supported", "client_secret_basic"))
        return _Endpoints(authorization, token, keys, "client_secret_basic" not in methods)


async def _fetch(
    method: str, url: str, form: dict[str, str] | None = None, headers: dict[str, str] | None = None
) -> dict[str, Any]:
    try:
        async with (
            open_session(TIMEOUT_SECONDS) as session,
            session.request(method, url, data=form, headers=headers, allow_redirects=False) as reply,
        ):
            # A token endpoint refuses a code with one of the last two.
            if reply.status not in ((200, 400, 401) if form else (200,)):
                raise Unavailable(PART, f"it answered {reply.status}")
            return dict(json.loads(await read_body(reply.content)))
    except (aiohttp.ClientError, OSError, ValueError, TypeError, RecursionError) as error:
        raise Unavailable(PART, f"no usable answer ({type(error).__name__})") from None
