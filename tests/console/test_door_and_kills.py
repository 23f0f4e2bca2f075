import asyncio
import re
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from playwright.async_api import expect

from gateway.console import cookies, words
from gateway.console.app import build_console
from gateway.drill.calls import place
from gateway.kills.outlook import Outlook
from gateway.overview.shared import Recent
from killswitch.switch import Kill
from tests.account import eventually
from tests.console.browser import PHONE, assert_usable
from tests.console.visitor import Visitor
from tests.freezing import frozen
from tests.people.provider import Provider
from tests.staff.install import PASSWORD, People
from tests.staff.routes import routes_of

HOSTILE = '<img src=x onerror="alert(1)"></p><script>alert(2)</script>'
ROUTES = list(routes_of(build_console(None)))


async def engaged(calls):
    return (await calls.call("risk", "GET", "/v1/kill-switches")).body["items"]


@pytest.fixture(autouse=True)
async def no_kill_left(calls):
    yield
    for kill in await engaged(calls):
        await calls.call("risk", "DELETE", f"/v1/kill-switches/{kill['id']}?reason=Over")


def test_every_page_declares_one_permission():
    assert [str(route) for route in ROUTES if len(route.declared) != 1] == []


@pytest.mark.parametrize("who", [None, "agent", "trader", "viewer", "compliance", "risk", "admin"])
async def test_a_role_reaches_only_the_pages_that_admit_it(calls, who):
    visitor, wrong = Visitor(calls, who), []
    token = {"X-Form-Token": cookies.form_token(calls.facts["tokens"].get(who, ""))}
    for route in (each for each in ROUTES if each.declared != ["Open"]):
        path = re.sub(r"\{\w+\}", "none", route.path)
        seen = await (visitor.get(path) if route.method == "GET" else visitor.post(path, token))
        is_sent_away = seen.http == 401 or "/sign-in?then=" in seen.headers.get("Location", "")
        found = (
            "sign in"
            if is_sent_away
            else "refused"
            if seen.http == 403
            else "crash"
            if seen.http >= 500
            else "in"
        )
        expected = "sign in" if who in (None, "agent") else "in" if who in route.admitted else "refused"
        wrong += [(str(route), found)] if found != expected else []

    assert wrong == []


async def test_a_cookie_never_opens_the_api_nor_a_token_the_console(calls):
    bearer = {"Authorization": f"Bearer {calls.facts['tokens']['risk']}"}

    assert (await Visitor(calls, "risk").get("/v1/kill-switches")).http == 401
    assert (await Visitor(calls, None).send("GET", "/console/kills", headers=bearer)).http == 303


async def test_a_forged_form_does_nothing(calls):
    risk, kill = Visitor(calls, "risk"), {"scope": "global", "reason": "Forged"}
    anothers = cookies.form_token(calls.facts["tokens"]["risk2"])
    tries = [
        await risk.send("POST", "/console/kills", kill),
        await risk.post("/console/kills", **kill, form_token=anothers),
        await risk.post("/console/kills", {"Sec-Fetch-Site": "same-site"}, **kill),
        await Visitor(calls, None).send(
            "POST", "/console/sign-in", {"name": "a", "password": "b", "code": "c"}
        ),
    ]

    assert ([seen.http for seen in tries], await engaged(calls)) == ([403] * 4, [])


async def test_a_form_sent_twice_acts_once(calls, account):
    risk, kill = (
        Visitor(calls, "risk"),
        {"scope": "client", "target": account.id, "reason": "Twice", "form_id": "one"},
    )
    together = await asyncio.gather(*(risk.post("/console/kills", **kill) for _ in range(2)))
    later = await risk.post("/console/kills", **kill)

    (only,) = await engaged(calls)
    assert {seen.headers["Location"] for seen in (*together, later)} == {f"/console/kills/{only['id']}"}


async def test_a_link_works_once_and_is_not_for_keys(calls):
    path = (await calls.call("risk", "POST", "/v1/console-links")).body["path"]
    first, second = [await Visitor(calls, None).get(path) for _ in range(2)]

    assert (first.http, second.http) == (303, 401)
    assert re.search("HttpOnly.*SameSite=lax", first.headers["Set-Cookie"])
    assert (await calls.call("agent", "POST", "/v1/console-links")).http == 403


async def test_a_link_that_another_page_opens_signs_nobody_in_unasked(calls):
    path, viewer = (
        (await calls.call("risk", "POST", "/v1/console-links")).body["path"],
        Visitor(calls, "viewer"),
    )
    asked = await viewer.send("GET", path, headers={"Sec-Fetch-Site": "cross-site"})
    assert (asked.http, cookies.SESSION in str(asked.headers)) == (200, False)

    agreed = await viewer.post("/console/enter", code=path.partition("=")[2])
    assert calls.facts["tokens"]["risk"] in agreed.headers["Set-Cookie"]


async def test_a_notice_is_shown_only_to_its_session_on_its_page_and_a_warning_is_not_green(calls, served):
    seen = await Visitor(calls, "risk").post("/console/kills", scope="algo", target="MISTYPED", reason="Odd")
    where, notice = seen.headers["Location"], seen.headers["Set-Cookie"].partition(";")[0]

    async def tones(who, path, cookie=notice):
        both = {"Cookie": f"{cookies.SESSION}={calls.facts['tokens'][who]}; {cookie}"}
        page = await Visitor(calls, who).send("GET", path, headers=both)
        assert page.http == 200
        return re.findall(r'note (\w+)" role="status"', page.text)

    assert await tones("risk", where) == ["warn"]
    assert await tones("risk2", where) == await tones("risk", "/console/kills") == []
    assert await tones("risk", where, f"{cookies.NOTICE}=a.Z29vZCBBbGwgaXMgd2VsbA==") == []
    await eventually(
        lambda: re.search(f"{seen.headers['X-Trace-Id']}.*POST /console/kills", served.log_file.read_text())
    )


async def test_the_whole_firms_kill_is_never_crowded_out_of_the_banner(calls):
    for scope, target in ("global", ""), ("algo", "A"), ("algo", "B"), ("algo", "C"):
        await Visitor(calls, "risk").post("/console/kills", scope=scope, target=target, reason="Odd")

    assert "The whole firm" in (await Visitor(calls, "viewer").get("/console/pulse")).text


async def test_viewers_share_one_survey_of_each_kill_and_of_each_choice():
    async def progress(kill):
        surveyed.append(kill.target)
        return kill.target

    surveyed, reporter = [], SimpleNamespace(progress=progress, clock=SimpleNamespace(now_ms=int))
    outlook = Outlook(None, None, reporter, Recent(60))
    kills = [Kill(target, "client", target, "freeze", "Odd", "risk", 0, False) for target in "ABAB"]
    found = await asyncio.gather(*map(outlook.follow, kills), *map(outlook.preview, kills))

    assert ("".join(each.progress for each in found), surveyed) == ("ABABABAB", list("ABAB"))


async def test_a_form_whose_sender_signs_out_while_it_arrives_does_nothing(calls, served, http):
    token = (await People(served, served.facts).add(http, "risk8", "risk"))["token"]

    async def slowly():
        yield f"form_token={cookies.form_token(token)}&scope=global".encode()
        assert (await Visitor(calls, None, token).post("/console/sign-out")).http == 303
        yield b"&reason=Late"

    kind = {"Content-Type": "application/x-www-form-urlencoded"}
    seen = await Visitor(calls, None, token).send("POST", "/console/kills", slowly(), kind)
    assert (seen.http, await engaged(calls)) == (401, [])


async def test_an_owner_is_told_only_of_kills_that_reach_its_account(calls, account, new_account):
    other, owner = new_account(), Visitor(calls, account.agent.replace("agent", "trader"))
    for target in (other.id, account.id):
        await calls.call(
            "risk", "POST", "/v1/kill-switches", {"scope": "client", "target": target, "reason": "Secret"}
        )

    assert re.findall(r"Client (DEMO\d+)|Secret", (await owner.get("/console/pulse")).text) == [account.id]


async def test_a_person_signs_in_keeps_what_was_typed_and_signs_out(browser, served, http):
    people = People(served, served.facts)
    await people.add(http, "viewer1", "viewer")
    page = await browser.new_page(PHONE)
    await page.goto("/console/kills")
    await assert_usable(page)
    for label, typed in ("Name", "viewer1"), ("Password", PASSWORD), ("Code", "abcdef"):
        await page.get_by_label(label).fill(typed)
    await page.keyboard.press("Enter")

    await expect(page.get_by_role("alert")).to_contain_text("is wrong")
    await page.get_by_label("Code").fill(people.code_for("viewer1"))
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("heading", level=1)).to_have_text("Kills")
    await expect(page.get_by_role("link", name="Kill…")).to_have_count(0)

    (session,) = [each["value"] for each in await page.context.cookies() if each["name"] == cookies.SESSION]
    await page.get_by_text("viewer1").click()
    await page.get_by_role("button", name="Sign out").click()
    await expect(page.get_by_role("status")).to_have_text("You have signed out.")
    stolen = {"Authorization": f"Bearer {session}"}
    assert (await people.calls(http).call(None, "GET", "/v1/me", headers=stolen)).http == 401


async def test_a_kill_is_previewed_engaged_followed_and_lifted(browser, calls, account):
    order = await account.submit(place())
    watcher = await browser.page_for("viewer", "/console/kills", color_scheme="dark")
    page = await browser.page_for("risk", "/console/kills")
    await page.get_by_role("link", name="Kill…").click()
    await page.get_by_label("Scope").select_option("client")
    await page.get_by_label("Target").fill("NOBODY")
    await page.get_by_label("Reason").fill(HOSTILE)
    await page.get_by_role("button", name="Engage the kill").click()
    await expect(page.locator("#choice [role=alert]")).to_contain_text("known client")

    await page.get_by_label("Target").fill(account.id)
    await expect(page.locator("#preview")).to_contain_text(order["broker_order_id"])
    await assert_usable(page)
    assert len(await account.ledger()) == 1
    await page.get_by_role("button", name="Engage the kill").dblclick()

    await expect(page.locator("#progress")).to_contain_text("confirmed 1 of 1")
    await expect(page.locator("#facts")).to_contain_text(HOSTILE)
    await expect(watcher.locator("#banner")).to_contain_text(f"Client {account.id}")
    assert ([each["op"] for each in await account.ledger()], len(await engaged(calls))) == (
        ["place", "cancel"],
        1,
    )
    for each in (page, watcher):
        await assert_usable(each)

    await page.get_by_label("Reason").fill("All is well")
    await page.get_by_role("button", name="Lift the kill").click()
    await expect(watcher.locator("#banner")).not_to_contain_text("Kill on")
    await account.submit(place())


async def test_a_page_says_when_it_is_no_longer_live_and_how_to_sign_in_again(browser, calls):
    page = await browser.page_for("risk", "/console/no-such-page")
    await page.get_by_role("link", name="Kill…").click()
    await page.get_by_label("Exits only").check()
    await page.context.set_offline(True)
    await expect(page.locator("#stale")).to_contain_text(re.compile(r"Not live.*as of \d\d:\d\d:\d\d IST"))
    await page.context.set_offline(False)
    await expect(page.locator("#stale")).to_be_hidden()

    await page.context.clear_cookies()
    await page.get_by_label("Reason").fill("Too late")
    await page.keyboard.press("Enter")
    await expect(page.locator("#choice [role=alert]")).to_contain_text("Nothing was done")
    await page.locator("#choice").get_by_role("link", name="Sign in again").click()
    await expect(page.locator("[name=then]")).to_have_value(re.compile("/kills/new.*mode=exits_only"))
    assert await engaged(calls) == []


PROVIDER_RETURNS_TO = "https://pehra.example/console/sign-in/provider/answer"
SETTINGS = {"oidc_redirect_urls": f'["{PROVIDER_RETURNS_TO}"]'}


@pytest.fixture(scope="session", autouse=True)
def provider():
    running = Provider()
    SETTINGS.update(running.settings)
    yield running
    running.shutdown()


async def test_the_firms_provider_signs_in_only_the_browser_that_started(calls, served, http, provider):
    await People(served, served.facts).invite(http, "risk9", "risk", oidc_subject="id-9")
    provider.claims, stranger = {"sub": "id-9"}, Visitor(calls, None)
    started = await stranger.get("/console/sign-in/provider")
    back = urlsplit(provider.authorize(started.headers["Location"]))
    path, flow = f"{back.path}?{back.query}", started.headers["Set-Cookie"].partition(";")[0]

    assert (await stranger.get(path)).http == 401
    assert (
        "pehra_session_" in (await stranger.send("GET", path, headers={"Cookie": flow})).headers["Set-Cookie"]
    )


def test_figures_are_in_indian_grouping_and_times_in_ist():
    assert [words.rupees(each) for each in ("12345678.5", 10_000, None)] == [
        "₹1,23,45,678.50",
        "₹1.00",
        words.ABSENT,
    ]
    assert (words.count(1_000_000), words.date_time("2027-01-04T20:00:00Z")) == (
        "10,00,000",
        "05 Jan 2027, 01:30:00",
    )
    assert words.change_summary("order_value from Rs 5 to Rs 6") == "Order value from ₹5 to ₹6"
    assert words.link("orders", "../a?b", q="x&y", none=None) == "/console/orders/..%2Fa%3Fb?q=x%26y"


# Last, since the database can be slow for a moment after it is thawed.
async def test_the_console_kills_while_the_database_is_down(calls, served, account):
    risk = Visitor(calls, "risk")
    with frozen(served.facts["pids"]["postgres"]):
        while (await calls.call(None, "GET", "/readyz")).http == 200:
            await asyncio.sleep(0.1)
        assert (await risk.get("/console/kills/new")).http == 200
        assert 'id="kill"' in (await risk.get("/console/clients")).text
        assert (
            await Visitor(calls, None, "pehra_session_ended").get("/console/static/console.css")
        ).http == 200
        seen = await risk.post("/console/kills", scope="client", target=account.id, reason="No database")
        assert account.id in (await risk.get(seen.headers["Location"])).text
    while (await calls.call(None, "GET", "/readyz")).http != 200:
        await asyncio.sleep(0.1)

    assert (await account.send(place())).codes == ["KILL_SWITCH"]
