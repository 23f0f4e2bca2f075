"""The first admin, invitations, roles and changes to a person."""

import asyncio
import json

import pytest

from gateway.directory.people import token_hash
from gateway.staff.files import SETUP_FILE
from tests.account import eventually
from tests.people.firm import WHY
from tests.staff.install import PASSWORD, new_factors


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
