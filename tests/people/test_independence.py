"""Who counts as a second person, and recovery on the host."""

from gateway.directory.people import token_hash
from gateway.staff.files import RECOVERY_FILE
from tests.people.firm import WHY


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
