"""Signing in through an OpenID Connect provider."""

import base64
import json
import threading
import urllib.request
from urllib.parse import parse_qsl, urlsplit

import pytest
from joserfc import jwt
from joserfc.jwk import OctKey

from gateway.services.supervisor import free_port
from tests.people.firm import WHY
from tests.people.provider import CLIENT_ID, CLIENT_SECRET, new_key, signed
from tests.staff.shell import pehra


def unsigned(claims, _):
    parts = (
        base64.urlsafe_b64encode(json.dumps(each).encode()).decode() for each in ({"alg": "none"}, claims)
    )
    return ".".join(part.rstrip("=") for part in parts) + "."


BAD_CLAIMS = {
    "another issuer": {"iss": "https://other.example"},
    "another audience": {"aud": "other"},
    "a shared audience": {"aud": [CLIENT_ID, "other"]},
    "another party": {"azp": "other"},
    "expired": {"exp": 1},
    "no expiry": {"exp": None},
    "another nonce": {"nonce": "other"},
    "no nonce": {"nonce": None},
    "no subject": {"sub": None},
    "a subject with NUL": {"sub": "\0"},
    "an unverified email": {"email_verified": False},
    "an email that is only called verified": {"email_verified": "false"},
    "a stranger's email": {"email": "stranger@firm.example"},
}


BAD_SIGNERS = {
    "another key": lambda claims, _: signed(claims, new_key()),
    "no signature": unsigned,
    "a shared secret": lambda claims, _: jwt.encode(
        {"alg": "HS256", "kid": "one"}, claims, OctKey.import_key(CLIENT_SECRET)
    ),
    "nonsense": lambda *_: "a.b.c",
}


@pytest.fixture
async def name(firm):
    """Someone invited by email, whom the provider is about to vouch for."""
    name = firm.new_name()
    assert await firm.first.invite(firm.http, name, "risk", oidc_email=f"{name}@Firm.example") is None
    firm.provider.claims = {"sub": f"id-{name}", "email": f"{name}@firm.example", "email_verified": True}
    firm.provider.sign = signed
    return name


async def at_provider(firm):
    started = (
        await firm.call(None, "POST", "/v1/oidc/flows", {"redirect_url": "http://127.0.0.1:1/callback"})
    ).body
    sent_back = firm.provider.authorize(started["authorization_url"])
    return {"flow": started["flow"], **dict(parse_qsl(urlsplit(sent_back).query))}


async def finish(firm, answer, on=None):
    return await firm.call(None, "POST", "/v1/oidc/sessions", answer, on=on, address=firm.new_address())


async def sign_in(firm):
    return await finish(firm, await at_provider(firm))


async def test_a_verified_email_binds_a_subject_once_and_then_only_the_subject_counts(firm, name):
    firm.tokens[name] = (await finish(firm, await at_provider(firm), firm.second)).body["token"]
    assert (await firm.call(name, "GET", "/v1/me")).body["name"] == name

    firm.provider.claims["sub"] = "a newcomer with the same email"
    assert (await sign_in(firm)).http == 401
    firm.provider.claims, firm.provider.key = {"sub": f"id-{name}"}, new_key()
    assert (await sign_in(firm)).body["name"] == name
    await firm.change(name, disabled=True)
    assert (await sign_in(firm)).http == 401


async def test_a_bad_token_signs_nobody_in(firm, name):
    good = firm.provider.claims
    for case in (*BAD_CLAIMS, *BAD_SIGNERS):
        firm.provider.claims, firm.provider.sign = (
            good | BAD_CLAIMS.get(case, {}),
            BAD_SIGNERS.get(case, signed),
        )
        assert (await sign_in(firm)).http == 401, case

    firm.provider.claims, firm.provider.sign = good, signed
    assert (await sign_in(firm)).http == 201


async def test_an_answer_fits_only_its_own_flow_and_only_once(firm, name):
    own, other = await at_provider(firm), await at_provider(firm)

    for mixed in (own | {"state": other["state"]}, own | {"flow": "x"}, other | {"code": own["code"]}):
        assert (await finish(firm, mixed)).http == 401
    assert [(await finish(firm, own)).http for _ in range(2)] == [201, 429]


async def test_the_browser_is_sent_back_only_to_a_known_address(firm):
    for url in ("https://other.example/callback", "http://127.0.0.1:1@other.example/callback"):
        assert (await firm.call(None, "POST", "/v1/oidc/flows", {"redirect_url": url})).http == 422


async def test_one_identity_is_one_person(firm, name):
    twin = {"name": firm.new_name(), "roles": ["risk"], "oidc_email": f"{name}@firm.example", **WHY}

    assert (await firm.call("admin", "POST", "/v1/people", twin)).codes == ["CONFLICT"]


async def test_the_command_line_signs_in_through_a_browser(firm, name, monkeypatch):
    def browse(url):
        threading.Thread(target=lambda: urllib.request.urlopen(firm.provider.authorize(url)).close()).start()

    monkeypatch.setattr("webbrowser.open", browse)
    pehra(firm.first, "sign-in", "--oidc", "--port", free_port())

    assert pehra(firm.first, "whoami")["name"] == name
