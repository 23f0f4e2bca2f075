"""People, signing in and the provider. They share a file so that their two gateways start only once."""

import asyncio
import base64
import json
import threading
import urllib.request
from urllib.parse import parse_qsl, urlsplit

import psutil
import pytest
from joserfc import jwt
from joserfc.jwk import OctKey

from gateway.directory.people import token_hash
from gateway.services.supervisor import free_port
from gateway.staff import throttle
from gateway.staff.files import RECOVERY_FILE, SETUP_FILE
from tests.account import eventually
from tests.freezing import frozen
from tests.staff.firm import WHY
from tests.staff.install import PASSWORD, new_factors
from tests.staff.provider import CLIENT_ID, CLIENT_SECRET, new_key, signed
from tests.staff.shell import pehra


async def test_of_set_ups_racing_on_two_processes_exactly_one_makes_an_admin(firm):
    assert (firm.wrong_secret.http, sorted(reply.http for reply in firm.race)) == (401, [201, 409, 409, 409])
    assert firm.first.sql("SELECT name FROM people WHERE name !~ '^person'") == [(firm.admin,)]
    for secret in firm.secrets:
        again = {"secret": secret, "name": "late", **new_factors()}
        assert (await firm.call(None, "POST", "/v1/setup", again)).http == 409
    await eventually(
        lambda: not any((each.data_dir / SETUP_FILE).exists() for each in (firm.first, firm.second))
    )


async def test_an_invitation_works_once_and_a_mistyped_code_does_not_spend_it(firm):
    invitation = await firm.first.invite(firm.http, firm.new_name(), "risk")

    def accept(on=None, **instead):
        return firm.call(
            None, "POST", "/v1/enrolments", {"invitation": invitation, **new_factors(), **instead}, on=on
        )

    for bad in ({"code": "x"}, {"password": "short"}, {"password": "a" * 20}, {"totp_secret": "A" * 32}):
        reply = await accept(**bad)
        assert (reply.http, reply.body["reasons"][0]["observed"]) == (422, *bad)
    assert sorted(each.http for each in await asyncio.gather(accept(), accept(firm.second))) == [201, 401]


async def test_an_old_or_replaced_invitation_and_a_disabled_persons_do_not_work(firm):
    names = [firm.new_name() for _ in range(3)]
    invitations = [await firm.first.invite(firm.http, name, "viewer") for name in names]
    firm.first.sql("UPDATE invitations SET expires_ms = 1 WHERE person = %s", names[0])
    await firm.call("admin", "POST", f"/v1/people/{names[1]}/reset", WHY)
    await firm.change(names[2], disabled=True)

    for invitation in invitations:
        assert (
            await firm.call(None, "POST", "/v1/enrolments", {"invitation": invitation, **new_factors()})
        ).http == 401


@pytest.mark.parametrize(
    ("asked", "status"),
    [
        ({"roles": ["trader"]}, 422),
        ({"roles": ["risk"], "client_id": "C1"}, 422),
        ({"roles": ["trader", "risk"], "client_id": "C1"}, 422),
        ({"roles": ["agent"], "client_id": "C1"}, 422),
        ({"roles": ["system"]}, 422),
        ({"roles": ["trader"], "client_id": "NOBODY"}, 404),
        ({"roles": ["viewer"], "client_id": ""}, 404),
    ],
)
async def test_roles_must_fit_each_other_and_the_client(firm, asked, status):
    assert (await firm.call("admin", "POST", "/v1/people", {"name": "unfit", **asked, **WHY})).http == status


async def test_a_person_with_two_roles_may_do_the_work_of_both_and_no_more(firm):
    both = await firm.add("compliance", "risk")
    kill = {"scope": "algo", "target": "none", **WHY}

    assert (await firm.call(both, "GET", "/v1/me")).body["roles"] == ["risk", "compliance"]
    assert (await firm.call(both, "POST", "/v1/kill-switches", kill)).http == 201
    assert (await firm.change(both, both, disabled=True)).http == 403
    assert (await firm.call("admin", "POST", "/v1/kill-switches", kill)).http == 403
    assert (await firm.change(firm.admin, roles=["admin", "risk"])).codes == ["SECOND_PERSON_NEEDED"]


async def test_a_change_is_journalled_with_who_before_after_and_why_and_ends_sessions(firm):
    name = await firm.add("risk")
    assert await firm.is_signed_in(name, firm.second)
    data = (await firm.record_of(await firm.change(name, roles=["trader"], client_id="C1")))["data"]

    assert (data["origin"]["caller"]["person"], data["reason"]) == (firm.admin, WHY["reason"])
    assert (data["before"]["roles"], data["after"]["roles"], data["after"]["client_id"]) == (
        ["risk"],
        ["trader"],
        "C1",
    )
    await firm.until_signed_out(name)
    assert (await firm.sign_in(name)).body["client_id"] == "C1"


async def test_a_disabled_person_is_out_until_enabled_and_their_session_never_returns(firm):
    name = await firm.add("viewer")
    await firm.change(name, disabled=True)

    await firm.until_signed_out(name)
    assert (await firm.sign_in(name)).http == 401
    await firm.change(name, disabled=False)
    assert (await firm.is_signed_in(name), (await firm.sign_in(name)).http) == (False, 201)


async def test_a_reset_voids_the_password_and_the_sessions(firm):
    name = await firm.add("viewer")
    invitation = (await firm.call("admin", "POST", f"/v1/people/{name}/reset", WHY)).body["invitation"]

    await firm.until_signed_out(name)
    assert (await firm.sign_in(name)).http == 401
    assert (await firm.first.enrol(firm.http, "/v1/enrolments", invitation=invitation))["name"] == name


async def test_a_new_password_needs_both_factors_and_ends_other_sessions(firm):
    name = await firm.add("compliance")
    asked = {"password": PASSWORD, "code": firm.first.code_for(name), "new_password": "another long phrase"}

    for wrong in ({"password": "guess"}, {"code": "x"}):
        assert (await firm.call(name, "PUT", "/v1/me/password", asked | wrong)).http == 401
    firm.tokens["renewed"] = (await firm.call(name, "PUT", "/v1/me/password", asked)).body["token"]
    await firm.until_signed_out(name)
    assert await firm.is_signed_in("renewed")
    assert [(await firm.sign_in(name, password=each)).http for each in (PASSWORD, asked["new_password"])] == [
        401,
        201,
    ]


async def test_the_last_admin_who_can_sign_in_stays(firm):
    await firm.first.invite(firm.http, firm.new_name(), "admin")

    assert (await firm.change(firm.admin, disabled=True)).codes == ["CONFLICT"]
    assert (await firm.call("admin", "POST", f"/v1/people/{firm.admin}/reset", WHY)).codes == ["CONFLICT"]
    assert await firm.is_signed_in("admin")


async def test_an_admins_key_cannot_make_a_person(firm):
    firm.tokens["key"] = "an-admins-key"
    firm.first.sql(
        "INSERT INTO api_keys (id, token_sha256, role, revoked) VALUES ('k', %s, 'admin', false)",
        token_hash(b"an-admins-key"),
    )
    await eventually(lambda: firm.is_signed_in("key"))

    reply = await firm.call("key", "POST", "/v1/people", {"name": "puppet", "roles": ["risk"], **WHY})
    assert reply.codes == ["SECOND_PERSON_NEEDED"]


async def asked_by(firm, name):
    path = f"/v1/limits/group/{firm.new_name()}"
    return (await firm.call(name, "PATCH", path, {"limits": {"exposure": "1 crore"}, **WHY})).body[
        "sign_off"
    ]["id"]


async def approval(firm, name, sign_off):
    return (await firm.call(name, "POST", f"/v1/sign-offs/{sign_off}/approve", WHY)).codes


async def recovered(firm, name):
    (firm.first.data_dir / RECOVERY_FILE).write_text(token_hash(b"right"))
    reply = await firm.call(None, "POST", "/v1/recoveries", {"secret": "right", "name": name, **WHY})
    await firm.first.enrol(firm.http, "/v1/enrolments", invitation=reply.body["invitation"])


async def test_accounts_that_one_admin_could_hold_count_as_one_until_someone_else_confirms(firm):
    one_person = ["SECOND_PERSON_NEEDED"]
    # The first two may be the install's founders.
    *_, outsider, first, second = [await firm.add("risk") for _ in range(5)]
    await recovered(firm, outsider)
    sign_off = await asked_by(firm, first)

    async def confirmation(by, name=second):
        return (await firm.call(by, "POST", f"/v1/people/{name}/confirmation", WHY)).codes

    assert await approval(firm, second, sign_off) == one_person
    assert [await confirmation(by) for by in ("admin", first, second)] == [one_person] * 3
    assert await confirmation(outsider) == []
    await firm.first.sign_in(firm.http, second)
    assert await approval(firm, second, sign_off) == []

    reset = await firm.call("admin", "POST", f"/v1/people/{second}/reset", WHY)
    assert await confirmation(outsider) == ["CONFLICT"]
    await firm.first.enrol(firm.http, "/v1/enrolments", invitation=reset.body["invitation"])
    sign_off = await asked_by(firm, second)
    assert [await approval(firm, by, sign_off) for by in (first, outsider)] == [one_person, []]


async def test_an_admin_made_by_an_admin_passes_their_sponsor_on(firm):
    puppet = await firm.add("admin")
    asked = {"name": firm.new_name(), "roles": ["viewer"], **WHY}
    invited = await firm.call(puppet, "POST", "/v1/people", asked)
    await firm.change(puppet, disabled=True)

    assert invited.body["sponsors"] == [firm.admin, puppet]


async def test_a_sign_off_ends_when_its_asker_is_disabled_reset_or_loses_a_role(firm):
    for method, path, change in (
        ("PATCH", "", {"disabled": True}),
        ("PATCH", "", {"roles": ["viewer"]}),
        ("POST", "/reset", {}),
    ):
        name = await firm.add("risk")
        sign_off = await asked_by(firm, name)
        await firm.call("admin", method, f"/v1/people/{name}{path}", change | WHY)

        assert (await firm.call("admin", "GET", f"/v1/sign-offs/{sign_off}")).body["state"] == "stale"


async def test_recovery_needs_the_secret_from_the_hosts_folder_and_is_for_admins_and_risk(firm):
    name, file = await firm.add("compliance"), firm.first.data_dir / RECOVERY_FILE

    async def recover(secret, whom):
        return (await firm.call(None, "POST", "/v1/recoveries", {"secret": secret, "name": whom, **WHY})).http

    assert await recover("", firm.admin) == 401
    file.write_text(token_hash(b"right"))
    assert [
        await recover("wrong", firm.admin),
        await recover("right", name),
        await recover("right", name),
    ] == [401, 409, 401]


async def test_the_list_comes_in_pages(firm):
    await firm.add("viewer")
    everyone = (await firm.call("admin", "GET", "/v1/people")).body
    first = (await firm.call("admin", "GET", "/v1/people?limit=1")).body
    rest = (await firm.call("admin", "GET", f"/v1/people?cursor={first['next']}")).body

    assert (first["items"] + rest["items"], rest["next"]) == (everyone["items"], None)


async def test_no_secret_is_kept_in_clear_or_reaches_the_log_or_the_journal(firm):
    invitation = await firm.first.invite(firm.http, firm.new_name(), "viewer")
    name = await firm.add("viewer")
    await firm.call(None, "POST", "/v1/sessions", {"name": PASSWORD, "password": PASSWORD, "code": "1"})
    await firm.record_of(await firm.sign_in(name))
    tables = [
        firm.first.sql(f"SELECT * FROM {table}")
        for table in ("people", "sessions", "invitations", "sign_in_tries")
    ]
    written = json.dumps(await firm.records()) + firm.first.gateway.log_file.read_text()

    for secret in (PASSWORD, firm.first.seeds[name], firm.tokens[name], invitation, *firm.secrets):
        assert secret not in written + str(tables)
    assert ("$argon2id$" in str(tables), "$argon2id$" in written) == (True, False)


KILL = {"scope": "algo", "target": "none", **WHY}


async def until_part(firm, part, *, is_ok):
    async def look():
        replies = [
            await firm.call(None, "GET", "/readyz", on=on) for on in (firm.first, firm.second)[: 1 + is_ok]
        ]
        return all((reply.body["parts"][part] == "ok") == is_ok for reply in replies)

    await eventually(look, 60)


async def guesses(firm, name, address, count):
    claim = {"name": name, "password": "a guess", "code": "000000"}
    tries = (firm.call(None, "POST", "/v1/sessions", claim, address=address) for _ in range(count))
    return sorted(reply.http for reply in await asyncio.gather(*tries))


async def test_a_session_works_at_once_on_every_process_and_ends_on_sign_out(firm):
    name = await firm.add("viewer")
    for _ in range(3):
        firm.tokens[name] = (await firm.sign_in(name)).body["token"]
        assert await firm.is_signed_in(name, firm.second)

    assert (await firm.call(name, "DELETE", "/v1/me/session")).http == 200
    await firm.until_signed_out(name)


async def test_a_session_expires(firm):
    name = await firm.add("viewer")
    assert await firm.is_signed_in(name)
    firm.first.sql("UPDATE sessions SET expires_ms = 1 WHERE person = %s", name)

    async def is_out():
        return not await firm.is_signed_in(name)

    await eventually(is_out)


async def test_a_code_works_once_even_on_two_processes_at_once(firm):
    claim = firm.first.claim_of(await firm.add("viewer"))
    tries = (firm.call(None, "POST", "/v1/sessions", claim, on=on) for on in (firm.first, firm.second))

    assert sorted(reply.http for reply in await asyncio.gather(*tries)) == [201, 401]


async def test_every_failure_gets_the_same_answer_and_only_the_journal_has_the_cause(firm):
    name = await firm.add("viewer")
    replies = [await firm.sign_in(name, **wrong) for wrong in ({"password": "guess"}, {"code": "१२३"})]
    claim = firm.first.claim_of(name)
    replies += [
        await firm.call(None, "POST", "/v1/sessions", claim | {"name": each}) for each in ("nobody", "\0")
    ]

    assert all((reply.http, reply.body) == (401, replies[0].body) for reply in replies)
    assert [(await firm.record_of(reply))["data"]["reason"] for reply in replies[:2]] == [
        "wrong password",
        "wrong code",
    ]
    assert [each for each in await firm.records("sign_in%") if each["data"].get("name") == "nobody"] == []


async def test_tries_at_once_cannot_pass_the_limit_whether_or_not_the_name_exists(firm):
    name, address = await firm.add("risk"), firm.new_address()

    for tried in (name, "no-such-name"):
        assert await guesses(firm, tried, address, 8) == [401] * 5 + [429] * 3
    assert (await firm.sign_in(name, address=address)).codes == ["TOO_MANY_TRIES"]
    assert (await firm.sign_in(name)).http == 201
    firm.first.sql("UPDATE sign_in_tries SET until_ms = until_ms - %s", throttle.WINDOW_MS)
    assert (await firm.sign_in(name, address=address)).http == 201
    assert firm.first.sql("SELECT sum(tries) FROM sign_in_tries") == [(0,)]


async def test_strangers_shut_an_account_on_every_process_but_not_at_its_owners_desk(firm):
    name, desk = await firm.add("risk"), firm.new_address()
    device_token = (await firm.sign_in(name, address=desk)).body["device_token"]
    for _ in range(3):
        assert await guesses(firm, name, firm.new_address(), 5) == [401] * 5

    assert (await firm.sign_in(name, on=firm.second)).http == 429
    assert (await firm.sign_in(name, device_token=device_token[:-1])).http == 429
    assert (await firm.sign_in(name, address=desk)).http == 201
    assert (await firm.sign_in(name, device_token=device_token)).http == 201


async def test_one_network_cannot_try_many_names(firm):
    assert await guesses(firm, "name1", "2001:db8::1", 1) == [401]
    counter = throttle.by_address("2001:db8::1").counter
    firm.first.sql(
        "UPDATE sign_in_tries SET tries = %s WHERE counter = %s", throttle.TRIES_BY_ADDRESS - 1, counter
    )

    assert await guesses(firm, "name2", "2001:db8::2", 2) == [401, 429]
    assert await guesses(firm, "name3", "2001:db8:0:1::1", 1) == [401]


async def test_a_forwarded_address_is_believed_only_from_a_named_proxy(firm):
    name = await firm.add("viewer")

    async def recorded(forwarded, on):
        return (await firm.record_of(await firm.sign_in(name, address=forwarded, on=on)))["data"]["origin"][
            "address"
        ]

    assert await recorded("203.0.113.1, 203.0.113.2, 10.9.0.1", firm.first) == "203.0.113.2"
    assert await recorded("203.0.113.1", firm.second) == "127.0.0.1"


async def test_someone_can_sign_in_and_kill_while_the_journal_is_down(firm):
    name = await firm.add("risk")
    with frozen(firm.journal.pid):
        await firm.sign_in(name, password="a failure, for the journal to stumble on")
        await until_part(firm, "journal", is_ok=False)
        reply = await firm.sign_in(name)
        firm.tokens[name] = reply.body["token"]
        assert (await firm.call(name, "POST", "/v1/kill-switches", KILL)).http == 201

    await until_part(firm, "journal", is_ok=True)
    assert (await firm.record_of(reply))["kind"] == "signed_in"


async def test_a_session_still_engages_a_kill_while_postgres_is_down(firm):
    name = await firm.add("risk")
    family = psutil.Process(firm.first.gateway.process.pid).children()
    with frozen(*(each.pid for each in family if each.name() == "postgres")):
        await until_part(firm, "postgres", is_ok=False)
        assert (await firm.call(name, "POST", "/v1/kill-switches", KILL)).http == 201
        assert (await firm.call(name, "GET", "/v1/limits")).http == 503

    await until_part(firm, "postgres", is_ok=True)
    await until_part(firm, "journal", is_ok=True)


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
