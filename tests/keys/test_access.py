"""Keys, addresses and the daily login, through a running gateway."""

import asyncio
import json
import stat
from html.parser import HTMLParser
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx
import pytest
from authlib.integrations.httpx_client import OAuth2Client
from authlib.oauth2.rfc8414 import AuthorizationServerMetadata

from brokers.sim.tokens import access_token
from gateway.demo.sample import broker_secret
from gateway.directory.people import token_hash
from gateway.directory.vault import KEY_FILE, Vault
from gateway.drill.calls import cancel, modify, place
from gateway.keys.issuer import KEYS_PER_CLIENT_MAX
from tests.console.browser import assert_usable
from tests.gate.inside import Inside, journal_rows
from tests.keys.holder import BACK, WHY, Holder, address_of, owner_of, post_form, set_ips
from tests.rules.desk import Desk, denials
from tests.staff.install import PASSWORD, People

SETTINGS = {"demo_clients": 40}
CHALLENGE = {"code_challenge": "c" * 43, "code_challenge_method": "S256", "response_type": "code"}


@pytest.fixture
def inside(served, calls):
    return Inside(served, calls)


@pytest.fixture
def people(served, calls):
    return People(served, calls.facts)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.hidden = set(), {}
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        if dict(attrs).get("type") == "hidden":
            self.hidden[dict(attrs)["name"]] = dict(attrs)["value"]


def web_client(served):
    return httpx.Client(base_url=served.facts["url"], trust_env=False, timeout=30)


def answer_in(reply):
    assert (reply.status_code, reply.headers["location"].split("?")[0]) == (303, BACK), reply.text
    return dict(parse_qsl(urlsplit(reply.headers["location"]).query))


async def test_a_key_trades_only_with_a_login_an_address_and_the_designation(account):
    holder = await Holder.issued(account)
    assert (holder.key["needs"], await holder.can_read()) == (["static_ip", "login"], True)
    assert await holder.codes(place()) == ["LOGIN_NEEDED"]
    assert (await holder.log_in()).keys() == {"access_token", "token_type", "expires_in", "ends_at"}
    assert await holder.codes(place()) == ["ADDRESS_NOT_REGISTERED"]
    await set_ips(account, holder.address)
    assert await holder.codes(place()) == ["KEY_NOT_DESIGNATED"]
    await holder.as_owner("PATCH", designated=True)
    assert await holder.codes(place()) == []

    holder.token = holder.secret
    assert await holder.codes(cancel(holder.order_id)) == ["LOGIN_NEEDED"]


async def test_orders_and_cancels_need_a_registered_address_and_reads_do_not(account):
    holder = await Holder.ready(account)
    await set_ips(account, holder.address, "::FFFF:127.0.2.1")
    holder.address = "127.0.2.1"
    assert await holder.codes(place()) == []

    holder.address = "127.0.2.2"

    assert (
        await holder.codes(place())
        == await holder.codes(cancel(holder.order_id))
        == ["ADDRESS_NOT_REGISTERED"]
    )
    assert (await holder.call("GET", "/v1/orders")).http == 200
    assert await denials(account, place()) == ["ADDRESS_NOT_REGISTERED"]


async def test_a_kill_cancels_the_orders_of_a_key_that_can_no_longer(account, calls):
    holder = await Holder.ready(account)
    assert await holder.codes(place()) == []
    await holder.as_owner("DELETE")

    await calls.call("risk", "POST", "/v1/kill-switches", WHY | {"scope": "api_key", "target": holder.id})

    await account.reaches(holder.order_id, state="cancelled")


async def test_another_key_carries_only_registered_algos_but_may_cancel_anything(account):
    first, second, algo = await Holder.ready(account), await Holder.issued(account), {"algo_id": "A-1"}
    await account.register_algo("A-1")
    await second.log_in()
    assert await first.codes(place()) == []
    change = modify(first.order_id, quantity=5, limit_price="1494.00")

    for sir in (place(quantity=2), place(quantity=2) | {"algo_id": "99999"}, change):
        assert await second.codes(sir) == ["KEY_NOT_DESIGNATED"]
    assert await second.codes(change | algo) == ["ALGO_ID_NOT_PERMITTED"]
    assert await second.codes(place(quantity=3) | algo) == []
    assert await second.codes(modify(second.order_id, quantity=4, limit_price="1494.00") | algo) == []
    assert await second.codes(cancel(first.order_id)) == []


async def test_a_new_key_is_designated_only_if_no_live_one_is(account, calls):
    second = await Holder.issued(account)
    await calls.call("risk", "DELETE", f"/v1/keys/demo-{account.agent}?reason=Test")
    third, fourth = await Holder.issued(account), await Holder.issued(account)

    page = (await calls.call(owner_of(account), "GET", "/v1/keys")).body["items"]

    assert [key["id"] for key in page if key["designated"]] == [third.id]
    assert {second.id, fourth.id} < {key["id"] for key in page}
    assert {key["client_id"] for key in page} == {account.id}
    assert "pehra_" not in json.dumps(page)


async def test_rotation_keeps_the_id_and_mandate_and_ends_the_old_secret_and_login(account):
    holder = await Holder.ready(account, mandate={"symbols": ["infy"]})
    old_secret, old_token = holder.secret, holder.token

    async def working():
        found = []
        for holder.token in (old_secret, old_token):
            found.append(await holder.can_read())
        return found

    await holder.as_owner("POST", "/rotation", overlap_minutes=5)
    assert await working() == [True, True]
    rotated = await holder.as_owner("POST", "/rotation")
    assert await working() == [False, False]

    assert (rotated["id"], rotated["mandate"]) == (holder.id, {"symbols": ["INFY"]})
    holder.secret = rotated["secret"]
    await holder.log_in()
    assert await holder.codes(place()) == []


@pytest.mark.parametrize("ending", ["revoked", "logged out", "logged in again", "expired", "deleted"])
async def test_the_days_token_stops_with_its_key_or_login(account, inside, ending):
    holder = await Holder.ready(account)
    token = holder.token

    await {
        "revoked": lambda: holder.as_owner("DELETE"),
        "logged out": lambda: holder.as_owner("DELETE", "/login"),
        "logged in again": holder.log_in,
        "expired": lambda: inside.change("UPDATE api_keys SET expires_ms = 1 WHERE id = %s", holder.id),
        "deleted": lambda: inside.change("DELETE FROM api_keys WHERE id = %s", holder.id),
    }[ending]()

    holder.token = token
    assert await holder.codes(place()) == ["UNAUTHENTICATED"]
    holder.token = holder.secret
    assert await holder.can_read() == ending.startswith("logged")


async def test_a_revoked_key_cannot_come_back(account, calls):
    holder = await Holder.issued(account)
    claim = await holder.claim()
    await holder.as_owner("DELETE")

    assert (await calls.call("admin", "POST", f"{holder.path}/rotation", WHY)).codes == ["CONFLICT"]
    assert (await post_form(calls, "/oauth/token", claim))[1]["error"] == "invalid_client"


async def test_an_owner_cannot_reach_another_clients_keys_or_addresses(account, new_account, calls):
    holder, stranger = await Holder.issued(account), owner_of(new_account())
    client = f"/v1/clients/{account.id}"

    for method, path, body in (
        ("GET", holder.path, None),
        ("GET", f"/v1/keys?client_id={account.id}", None),
        ("PATCH", holder.path, WHY | {"label": "x"}),
        ("DELETE", f"{holder.path}?reason=x", None),
        ("DELETE", f"{holder.path}/login?reason=x", None),
        ("DELETE", "/v1/keys/demo-risk?reason=x", None),
        ("POST", f"{holder.path}/rotation", WHY),
        ("POST", f"{holder.path}/authorisation", {"code_challenge": "c" * 43}),
        ("POST", f"{client}/keys", WHY),
        ("PUT", f"{client}/static-ips", WHY | {"primary": "127.0.3.1"}),
    ):
        assert (await calls.call(stranger, method, path, body)).codes == ["NOT_FOUND"], path


async def test_a_service_key_expires_and_is_never_a_person(account, calls):
    key = (await calls.call("admin", "POST", "/v1/service-keys", WHY | {"role": "admin"})).body
    calls.facts["tokens"]["service"] = key["secret"]
    holder = await Holder.issued(account)

    assert key["expires_at"] > key["issued_at"]
    for path, body in (
        ("/v1/service-keys", WHY | {"role": "risk"}),
        (f"/v1/keys/{key['id']}/rotation", WHY),
        (f"{holder.path}/authorisation", {"code_challenge": "c" * 43}),
    ):
        assert (await calls.call("service", "POST", path, body)).codes == ["SECOND_PERSON_NEEDED"]
    assert (await calls.call("risk", "POST", f"/v1/keys/{key['id']}/rotation", WHY)).http == 403


async def test_a_client_has_a_limited_number_of_live_keys(account, calls):
    for _ in range(KEYS_PER_CLIENT_MAX - 1):
        await Holder.issued(account)

    assert (await calls.call("risk", "POST", f"/v1/clients/{account.id}/keys", WHY)).codes == ["CONFLICT"]


async def test_a_new_address_comes_once_a_week_unless_risk_makes_an_exception(account, inside):
    for primary in ("2001:DB8:0::1", "2001:db8::2"):
        assert (await set_ips(account, primary)).http == 200
    # Held there, so that the week cannot turn during the test.
    moving = "UPDATE static_ips SET changed_ms = changed_ms + %s WHERE client_id = %s AND changed_ms > 0"
    await inside.change(moving, 3_600_000, account.id)

    assert (await set_ips(account, "2001:db8::2", "2001:db8::3", who="risk")).codes == ["CONFLICT"]
    assert (await set_ips(account, None)).body["primary"] is None
    assert (await set_ips(account, "2001:db8::3")).codes == ["CONFLICT"]
    for who in (owner_of(account), "admin"):
        assert (await set_ips(account, "2001:db8::3", who=who, exception=True)).http == 403
    assert (await set_ips(account, "2001:db8::3", who="risk", exception=True)).http == 200
    await inside.change(moving, -7 * 86_400_000, account.id)
    assert (await set_ips(account, "2001:db8::4")).http == 200


async def test_an_address_is_shared_only_within_a_family(new_account, calls):
    one, kin, other = new_account(), new_account(), new_account()
    shared, path = address_of(one), f"/v1/families/of-{one.id}"

    async def declare(*members, at=path):
        asked = WHY | {"clients": [each.id for each in members], "request": "Letter 17"}
        return (await calls.call("risk", "PUT", at, asked)).http

    await set_ips(one, shared)
    refusal = await set_ips(kin, address_of(kin), f"::ffff:{shared}")
    assert (refusal.codes, one.id in json.dumps(refusal.body)) == (["CONFLICT"], False)
    assert await declare(one, kin) == 200
    assert [(await set_ips(each, shared)).http for each in (kin, other)] == [200, 409]
    assert (await declare(one, other), await declare(kin, other, at=f"{path}-2")) == (409, 409)
    assert (await calls.call("risk", "DELETE", f"{path}?reason=x")).http == 409
    await set_ips(kin, None)
    assert (await calls.call("risk", "DELETE", f"{path}?reason=x")).http == 200


async def test_a_code_works_once_soon_and_only_with_its_own_key_verifier_and_address(account, calls, inside):
    holder, other = await Holder.issued(account, redirect_uris=[BACK]), await Holder.issued(account)

    async def error_of(claim):
        return (await post_form(calls, "/oauth/token", claim))[1].get("error")

    for spoilt, error in (
        ({"code_verifier": "v" * 43}, "invalid_grant"),
        ({"code_verifier": "é" * 43}, "invalid_grant"),
        ({"code": "\0"}, "invalid_grant"),
        ({"redirect_uri": f"{BACK}/"}, "invalid_grant"),
        ({"client_id": other.id, "client_secret": other.secret}, "invalid_grant"),
        ({"client_secret": other.secret}, "invalid_client"),
        ({"grant_type": "refresh_token"}, "unsupported_grant_type"),
    ):
        assert await error_of(await holder.claim(redirect_uri=BACK) | spoilt) == error
    late = await holder.claim()
    await inside.change("UPDATE login_codes SET ends_ms = ends_ms - 60000 WHERE key_id = %s", holder.id)
    assert await error_of(late) == "invalid_grant"
    claim = await holder.claim()
    errors = await asyncio.gather(*(error_of(claim) for _ in range(4)))
    assert (errors.count(None), errors.count("invalid_grant")) == (1, 3)


async def test_a_stock_client_logs_in_through_the_page_with_the_owners_two_factors(
    served, account, new_account, people, http
):
    holder = await Holder.ready(account, redirect_uris=[BACK], label="<script>alert(1)</script>")
    await people.add(http, "owner1", "trader", client_id=account.id)
    await people.add(http, "owner2", "trader", client_id=new_account().id)
    how = {"redirect_uri": BACK, "code_challenge_method": "S256", "trust_env": False}

    with web_client(served) as web, OAuth2Client(holder.id, holder.secret, **how) as program:
        server = AuthorizationServerMetadata(web.get("/.well-known/oauth-authorization-server").json())
        url, state = program.create_authorization_url(server["authorization_endpoint"], '"><b>', "v" * 64)
        shown = web.get(url)
        page = Page(shown.text)
        for wrong in (people.claim_of("owner1") | {"code": "x"}, people.claim_of("owner2")):
            refused = web.post("/oauth/authorize", data=page.hidden | wrong)
            assert (refused.status_code in (401, 403), PASSWORD in refused.text) == (True, False)
        back = web.post("/oauth/authorize", data=page.hidden | people.claim_of("owner1")).headers["location"]
        day = program.fetch_token(
            server["token_endpoint"], authorization_response=back, state=state, code_verifier="v" * 64
        )

    assert not page.tags & {"script", "b"}
    assert "default-src 'none'" in shown.headers["content-security-policy"]
    assert "frame-ancestors 'none'" in shown.headers["content-security-policy"]
    holder.token = day["access_token"]
    assert await holder.codes(place()) == []


async def test_in_chromium_the_owner_is_sent_back_with_a_code_even_after_strangers_guesses(
    served, account, people, http, browser
):
    back = f"{served.facts['broker_url']}/sim"
    holder = await Holder.issued(account, redirect_uris=[back])
    await people.add(http, "owner4", "trader", client_id=account.id)
    page = await browser.new_page()

    async def consent():
        await page.goto(
            "/oauth/authorize?" + urlencode(CHALLENGE | {"client_id": holder.id, "redirect_uri": back})
        )
        await assert_usable(page)
        for name, value in people.claim_of("owner4").items():
            await page.fill(f"[name={name}]", value)
        await page.get_by_role("button", name="Allow").click()
        await page.wait_for_url(f"{back}?code=*")

    await consent()
    people.sql("UPDATE sign_in_tries SET tries = 99")
    try:
        stranger = CHALLENGE | {"client_id": holder.id} | people.claim_of("owner4")
        assert (await post_form(account.calls, "/oauth/authorize", stranger))[0] == 429
        await consent()
    finally:
        people.sql("DELETE FROM sign_in_tries")
    browser.faults[:] = [each for each in browser.faults if not each.startswith(served.facts["broker_url"])]


async def test_a_browser_is_sent_only_to_a_registered_address(served, account):
    holder = await Holder.issued(account, redirect_uris=[BACK])
    good = CHALLENGE | {"client_id": holder.id, "redirect_uri": BACK, "state": "s"}
    strays = {"redirect_uri": f"{BACK}/x"}, {"redirect_uri": BACK.upper()}, {"client_id": "\0"}

    with web_client(served) as web:
        for query in (*(urlencode(good | each) for each in strays), f"{urlencode(good)}&state=t", "a=%ff"):
            for reply in (web.get(f"/oauth/authorize?{query}"), web.post("/oauth/authorize", content=query)):
                assert (reply.status_code, "location" in reply.headers) == (400, False)
        for spoilt, error in (
            ({"code_challenge_method": "plain"}, "invalid_request"),
            ({"code_challenge": ""}, "invalid_request"),
            ({"response_type": "token"}, "unsupported_response_type"),
            ({"refuse": "1"}, "access_denied"),
        ):
            answer = answer_in(web.post("/oauth/authorize", data=good | spoilt))
            assert (answer["error"], answer["state"]) == (error, "s")


@pytest.mark.parametrize(
    "uri",
    ["http://example.com/", "https://a.example/#x", "javascript:alert(1)", "https://a.example; script-src *"],
)
async def test_an_unsafe_redirect_address_cannot_be_registered(calls, uri):
    reply = await calls.call("risk", "POST", "/v1/clients/DEMO1/keys", WHY | {"redirect_uris": [uri]})

    assert reply.codes == ["MALFORMED_REQUEST"]


async def test_staff_stand_in_for_the_owner_only_in_a_single_user_install(account, calls, inside):
    holder = await Holder.issued(account)
    await holder.claim("admin")

    await inside.change("UPDATE install SET single_user = false")
    refusal = await calls.call("admin", "POST", f"{holder.path}/authorisation", {"code_challenge": "c" * 43})
    await holder.claim()
    await inside.change("UPDATE install SET single_user = true")

    assert refusal.codes == ["ROLE_NOT_PERMITTED"]


async def test_a_shell_takes_a_key_from_issue_to_its_first_order(served, account, people, http, tmp_path):
    desk, secret, token = Desk(served, http, tmp_path), tmp_path / "key", tmp_path / "token"
    why, notes = ("--reason", "A test."), tmp_path / "notes"
    await people.add(http, "owner3", "trader", client_id=account.id)
    notes.write_text("Not a token.")

    assert desk.run("keys", "create", account.id, "--out", notes, *why).exit_code == 1
    issuing = "keys", "create", account.id, "--mandate", '{"order_quantity": 50}', "--out", secret, "--json"
    key = json.loads(desk.pehra(*issuing, *why))
    desk.pehra("keys", "change", key["id"], "--designate", *why)
    desk.pehra("ips", "set", account.id, address_of(account), *why)
    typed = json.dumps(people.claim_of("owner3"))
    desk.pehra(
        "keys",
        "log-in",
        key["id"],
        "--name=owner3",
        "--stdin",
        "--secret-file",
        secret,
        "--out",
        token,
        typed=typed,
    )

    holder = Holder(account, key | {"secret": token.read_text().strip()})
    assert await holder.codes(place()) == []
    assert (stat.S_IMODE(token.stat().st_mode), notes.read_text()) == (0o600, "Not a token.")
    printed = desk.run("keys", "log-in", key["id"], "--secret-file", secret, who=owner_of(account))
    holder.token = printed.stdout.strip()
    assert await holder.can_read()
    assert key["id"] in desk.pehra("keys", "list", account.id)


async def test_a_broker_session_is_stored_from_a_pipe_and_never_shown(served, account, http, tmp_path):
    desk = Desk(served, http, tmp_path)
    token = access_token(broker_secret(Vault((served.data_dir / KEY_FILE).read_text())), account.id)

    wrong = desk.run("broker-session", account.id, "--token-file", desk.file("not-the-token"))
    stored = desk.run("broker-session", account.id, "--stdin", typed=json.dumps({"access_token": token}))

    assert (wrong.exit_code, stored.exit_code, token in stored.output) == (1, 0, False)
    assert await denials(account, place()) == []


async def test_the_journal_has_who_before_after_and_why_and_no_secret(served, account):
    """The last in this file, since it stops the gateway."""
    holder = await Holder.ready(account)
    rotated = await holder.as_owner("POST", "/rotation", overlap_minutes=1)
    await holder.as_owner("DELETE")
    await served.stop()

    bodies = [row["body"] for row in journal_rows(served)]

    records = [record for record in map(json.loads, bodies) if record.get("client_id") == account.id]
    changes = {record["kind"]: record["data"] for record in records}
    kinds = ["key_issued", "static_ips_changed", "key_changed", "key_logged_in", "key_rotated", "key_revoked"]
    assert list(changes) == kinds
    assert {each["origin"]["caller"]["person"] for each in changes.values()} == {f"demo-{owner_of(account)}"}
    revoked = changes["key_revoked"]
    assert (revoked["before"]["revoked"], revoked["after"]["revoked"], revoked["reason"]) == (
        False,
        True,
        "Test",
    )
    written = "".join(bodies) + served.log_file.read_text()
    for secret in (holder.secret, holder.token, rotated["secret"]):
        assert secret[6:] not in written
        assert token_hash(secret.encode()) not in written
