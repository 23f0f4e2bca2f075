"""The daily login in OAuth's own terms: its parameters, redirects and errors."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from gateway.clock import from_ms
from gateway.keys.consent_page import PRIVATE, consent_page
from gateway.keys.forms import CHALLENGE, STATE, Consent
from gateway.keys.logins import Claim, Logins, redirect_with
from gateway.keys.rows import Key
from gateway.refusals import HTTP_STATUS, MALFORMED, Refused
from gateway.staff.sign_in import Claim as PersonsClaim
from gateway.staff.sign_in import SignIn, device_token_of

PARAMETERS_MAX = 30
DEVICE_COOKIE = "pehra_consent_device"
DEVICE_SECONDS = 366 * 86_400

Parameters = Mapping[str, str]


def metadata(issuer: str) -> dict[str, Any]:
    return {
        "issuer": issuer,
        "authorization_endpoint": f"{issuer}/oauth/authorize",
        "token_endpoint": f"{issuer}/oauth/token",
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": ["authorization_code"],
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": ["client_secret_basic", "client_secret_post"],
    }


@dataclass(frozen=True)
class OAuth:
    logins: Logins

    def ask(self, query: bytes) -> Response:
        try:
            asked = _parameters(query)
            key = self.logins.key_to_log_in(asked.get("client_id", ""), asked.get("redirect_uri", ""))
        except Refused as refusal:
            # The address has not been checked, so the browser is not sent there.
            return consent_page(None, {}, str(refusal), 400)
        return _fault_in(asked) or consent_page(key, asked)

    async def consent(self, request: Request, sign_in: SignIn, address: str, trace_id: str) -> Response:
        """A device that has been here before keeps its own tries, so that strangers cannot stop the day's login."""
        asked: Parameters = {}
        key: Key | None = None
        try:
            asked = _parameters(await request.body())
            key = self.logins.key_to_log_in(asked.get("client_id", ""), asked.get("redirect_uri"))
            if fault := _fault_in(asked):
                return fault
            name, password, code = (asked.get(each, "") for each in ("name", "password", "code"))
            device_token = asked.get("device_token") or request.cookies.get(DEVICE_COOKIE, "")
            person = await sign_in.check(PersonsClaim(name, password, code, device_token), address, trace_id)
            origin = sign_in.sessions.origin_of(person, address, trace_id)
            given = Consent.model_validate({each: asked.get(each) for each in Consent.model_fields})
            granted = await self.logins.authorise(origin, key.id, given)
        except Refused as refusal:
            status = HTTP_STATUS.get(refusal.reasons[0].code, 400) if key else 400
            if "redirect_uri" in asked:
                return consent_page(key, asked, str(refusal), status)
            return _error("access_denied" if key else "invalid_request", str(refusal), status)
        if not granted.redirect_to:
            return JSONResponse({"code": granted.code}, headers=PRIVATE)
        response, is_https = (
            RedirectResponse(granted.redirect_to, 303, PRIVATE),
            request.scope["scheme"] == "https",
        )
        response.set_cookie(
            DEVICE_COOKIE,
            device_token_of(person),
            DEVICE_SECONDS,
            path="/oauth/authorize",
            secure=is_https,
            httponly=True,
            samesite="strict",
        )
        return response

    async def exchange(self, form: bytes, headers: Parameters, address: str) -> Response:
        from authlib.oauth2.rfc6749.util import extract_basic_authorization

        try:
            asked = _parameters(form)
        except Refused as refusal:
            return _error("invalid_request", str(refusal))
        key_id, secret = extract_basic_authorization(headers)
        claim = Claim(
            key_id or asked.get("client_id", ""),
            secret or asked.get("client_secret", ""),
            asked.get("code", ""),
            asked.get("code_verifier", ""),
            asked.get("redirect_uri"),
        )
        if not self.logins.is_genuine(claim):
            return _error("invalid_client", "The key's ID or secret is wrong, or the key has ended.", 401)
        if asked.get("grant_type") != "authorization_code":
            return _error("unsupported_grant_type", "`grant_type` should be authorization_code.")
        day = await self.logins.redeem(claim, address)
        if day is None:
            problem = (
                "The code is unknown, used or too old, or `code_verifier` or `redirect_uri` is not its own."
            )
            return _error("invalid_grant", problem)
        seconds = (day.ends_ms - self.logins.clock.now_ms()) // 1000
        token = {"access_token": day.token, "token_type": "Bearer", "expires_in": seconds}
        return JSONResponse(token | {"ends_at": from_ms(day.ends_ms).isoformat()}, headers=PRIVATE)


def _parameters(encoded: bytes) -> Parameters:
    """As the standard has it, an empty one is absent and an unknown one is ignored."""
    try:
        pairs = parse_qsl(encoded.decode(), errors="strict", max_num_fields=PARAMETERS_MAX)
    except ValueError:
        raise Refused(MALFORMED.because(f"Send at most {PARAMETERS_MAX} parameters, in UTF-8.")) from None
    if len(dict(pairs)) < len(pairs):
        raise Refused(MALFORMED.because("A parameter is given more than once."))
    return dict(pairs)


def _fault_in(asked: Parameters) -> Response | None:
    """Only for a request whose key and redirect address are good."""
    if not re.fullmatch(STATE, asked.get("state", "-")):
        error, problem = "invalid_request", "`state` should be at most 1024 printable ASCII characters."
    elif asked.get("response_type") != "code":
        error, problem = "unsupported_response_type", "`response_type` should be code."
    elif asked.get("code_challenge_method") != "S256" or not re.fullmatch(
        CHALLENGE, asked.get("code_challenge", "")
    ):
        error, problem = "invalid_request", "Give a `code_challenge`, with the `code_challenge_method` S256."
    elif "refuse" in asked:
        error, problem = "access_denied", "The account's owner refused."
    else:
        return None
    if "redirect_uri" not in asked:
        return _error(error, problem)
    answer = {"error": error, "error_description": problem, "state": asked.get("state", "")[:1024]}
    return RedirectResponse(redirect_with(asked["redirect_uri"], answer), 303, PRIVATE)


def _error(error: str, problem: str, status: int = 400) -> Response:
    challenge = {"WWW-Authenticate": 'Basic realm="pehra"'} if error == "invalid_client" else {}
    return JSONResponse({"error": error, "error_description": problem}, status, PRIVATE | challenge)
