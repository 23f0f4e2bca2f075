import asyncio
import html
import re
from base64 import urlsafe_b64decode
from urllib.parse import urlencode

import pytest
from playwright.async_api import expect
from typer.testing import CliRunner

from gateway.cli import cancel as cancel_command
from gateway.console import cookies
from gateway.drill.calls import place
from gateway.reference.files.cells import BadValue
from gateway.rules.limit_words import TERMS, limit_in_words, read_limit
from gateway.rules.limits import Limits
from tests.account import eventually
from tests.console.browser import PHONE, assert_usable
from tests.console.visitor import Visitor

SETTINGS = {"idle_seconds": 2, "demo_clients": 60}
HOSTILE = "<img src=x onerror=alert(1)>"
WHY = {"reason": "A test."}
REFRESH = {"X-Console": "1"}
OUTSIDE = {
    "exchange": "NSE",
    "symbol": "INFY",
    "side": "BUY",
    "quantity": 1,
    "price": "1490.00",
    "product": "MIS",
}


@pytest.fixture(autouse=True)
async def two_people(calls):
    assert (await calls.call("admin", "PUT", "/v1/single-user", {"single_user": False, **WHY})).http == 200


@pytest.fixture
def risk(calls):
    return Visitor(calls, "risk")


def owner_of(account):
    return account.agent.replace("agent", "trader")


def words_of(seen):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", seen.text)).split())


async def in_force(account, name):
    return (await account.get(f"/v1/clients/{account.id}/limits"))[name]


async def ops(account):
    return [each["op"] for each in await account.ledger()]


async def cancel_as(who, account, order):
    return await account.calls.call(who, "POST", f"/v1/orders/{order['order_id']}/cancellation", WHY)


async def upload(calls, where, content, **query):
    token = {"X-Form-Token": cookies.form_token(calls.facts["tokens"]["risk"])}
    path = f"/console/files/{where}?{urlencode({'name': 'a.csv', **query})}"
    return await Visitor(calls, "risk").send("POST", path, content.encode(), token)


def plan_in(seen):
    return re.search(r'name="expect" value="(\w+)"', seen.text)[1]


async def test_a_limit_is_changed_with_two_people(browser, account):
    page = await browser.page_for("risk", f"/console/clients/{account.id}/limits")
    await page.get_by_label("Exposure", exact=True).fill("twenty")
    await page.get_by_label("Order value", exact=True).fill("₹4,50,000")
    await page.get_by_label("Reason").fill(HOSTILE)
    await page.get_by_role("button", name="Change the limits").click()
    await expect(page.locator("#saving [role=alert]")).to_contain_text(
        re.compile("Exposure: .*should be rupees")
    )
    await page.get_by_label("Exposure", exact=True).fill("20 lakh")
    await page.keyboard.press("Enter")

    await expect(page.locator("#applied")).to_contain_text(re.compile(r"Order value\s*₹4,50,000"))
    await expect(page.locator("#applied")).not_to_contain_text("Exposure")
    await expect(page.locator("#waiting")).to_contain_text(
        re.compile(r"Exposure\s*From ₹10,00,000.* to ₹20,00,000")
    )
    await assert_usable(page)
    assert (await in_force(account, "exposure"))["value"] == "1000000.00"

    address = await page.get_by_role("link", name="Open the sign-off").get_attribute("href")
    second = await browser.page_for("risk2", address)
    await second.get_by_label("Reason").first.fill("Margin is in")
    await second.get_by_role("button", name="Sign off", exact=True).click()
    await expect(second.get_by_role("status")).to_be_visible()
    await page.reload()
    await expect(page.locator("#limit-exposure")).to_contain_text(re.compile(r"₹20,00,000[\s\S]*This client"))
    assert (await in_force(account, "exposure"))["value"] == "2000000.00"


async def test_an_owner_watches_an_order_arrive_and_cancels_it_on_a_phone(browser, calls, account):
    await account.submit(place(limit_price="1500.00"))
    await calls.call(owner_of(account), "POST", f"/v1/clients/{account.id}/keys", {"label": HOSTILE, **WHY})
    page = await browser.page_for(owner_of(account), f"/console/clients/{account.id}", viewport=PHONE)
    order = await account.submit(place())

    await expect(page.locator("#orders")).to_contain_text(order["broker_order_id"])
    await expect(page.locator("#usage")).to_contain_text("₹29,950.00")
    await expect(page.locator("#rate")).to_contain_text("The most was")
    await expect(page.locator("#keys")).to_contain_text(HOSTILE)
    await expect(page.get_by_role("link", name=re.compile("Square off|Suspend|Edit limits"))).to_have_count(0)
    await assert_usable(page)
    await page.get_by_role("link", name="Cancel…").click()
    await page.get_by_label("Reason").fill("Wrong price")
    await page.get_by_role("button", name="Cancel the order").dblclick()

    await expect(page.locator("#orders")).to_contain_text("No working orders.")
    assert await ops(account) == ["place", "place", "cancel"]


async def test_a_file_of_clients_is_corrected_previewed_and_imported(browser, calls):
    page = await browser.page_for("risk", "/console/files")
    card = page.locator("#import")

    async def choose(rows):
        file = {"name": "new.csv", "mimeType": "text/csv", "buffer": f"client_id,status\n{rows}".encode()}
        await card.locator("[type=file]").set_input_files(file)

    await choose(f"AB1,active\nAB2,{HOSTILE}\n")
    await card.get_by_role("button", name="Preview").click()
    await expect(card.locator("tbody tr")).to_contain_text(re.compile(r"3\s*status.*<img"))
    await choose("AB1,active\nAB2,suspended\n")
    await card.get_by_role("button", name="Preview").click()
    await expect(card).to_contain_text("2 to create")
    await assert_usable(page)
    assert (await calls.call("risk", "GET", "/v1/clients/AB2")).http == 404
    await card.get_by_label("Reason").fill("New accounts")
    await card.get_by_role("button", name="Import these changes").click()

    await expect(page.get_by_role("status")).to_contain_text("2 created")
    assert (await calls.call("risk", "GET", "/v1/clients/AB2")).body["status"] == "suspended"


async def test_only_what_was_previewed_is_imported(calls):
    seen, other = "client_id\nCD1\n", "client_id\nCD2\n"
    plan = plan_in(await upload(calls, "clients", seen, preview="true"))
    tries = [await upload(calls, "clients", other, **WHY, **more) for more in ({"expect": plan}, {})]

    assert [each.http for each in tries] == [409, 409]
    assert (await calls.call("risk", "GET", "/v1/clients?search=CD")).body["items"] == []


async def test_only_what_was_previewed_is_loaded(calls, risk):
    seen, other = (f"Symbol,Industry\nINFY,{each}\nM&M,Cars\n" for each in ("Software", "Steel"))
    options = {"allow_shrink": "true", **WHY}
    before = (await calls.call("risk", "GET", "/v1/reference")).body
    plan = plan_in(await upload(calls, "reference", seen, preview="true", **options))

    assert (await upload(calls, "reference", other, expect=plan, **options)).http == 409
    assert (await upload(calls, "reference", seen, expect=plan, allow_shrink="true")).http == 422
    assert (await calls.call("risk", "GET", "/v1/reference")).body == before
    assert (await upload(calls, "reference", seen, expect=plan, **options)).http == 303
    assert re.search(r"Sectors ✓ Current \d\d \w+ \d{4} 2 ", words_of(await risk.get("/console/files")))
    # What is loaded is no longer what that preview was judged against.
    assert (await upload(calls, "reference", seen, expect=plan, **options)).http == 409


async def test_a_change_of_limits_leaves_a_colleagues_alone(risk, account):
    path = f"/console/clients/{account.id}/limits"
    blanks = dict.fromkeys(
        re.findall(r'<(?:input|select) name="(\w+)" aria', (await risk.get(path)).text), ""
    )
    await account.set_limits(exposure="3 lakh", restricted=["TCS"])
    seen = await risk.post(path, **blanks | {"collar_bps": "2.5%", "restrict": "wipro", "until": "2h"}, **WHY)

    found = [await in_force(account, name) for name in ("exposure", "restricted", "collar_bps")]
    assert ("exposure" in blanks, "sign_off" in seen.headers["Location"]) == (True, False)
    assert [each["value"] for each in found] == ["300000.00", ["TCS", "WIPRO"], 250]
    assert re.search(
        r"Price collar 2.5% until .*? IST, then 5%", words_of(await risk.get(seen.headers["Location"]))
    )
    ended = await risk.post(path, end_temporary="collar_bps", **WHY)
    assert "sign_off=" in ended.headers["Location"]


async def test_a_group_is_made_and_its_client_shows_which_layer_set_a_limit(calls, risk):
    await risk.post("/console/limits?group=new", orders_per_minute="100", **WHY)
    await risk.post("/console/limits", orders_per_day="4,000", **WHY)
    made = await risk.post("/console/clients", client_id="new", segments="equity", group="new", **WHY)
    shown = words_of(await risk.get(made.headers["Location"] + "/limits"))

    assert "Requests a minute 100 Set by Group new Requests a day 4,000 Set by The firm" in shown
    assert "Its clients (1)" in words_of(await risk.get("/console/limits?group=new"))


async def test_a_bad_limit_is_named_and_changes_nothing(risk, account):
    path = f"/console/clients/{account.id}/limits"
    faults = [{}, {"collar_bps": "50"}, {"exposure": "\0"}, {"nothing": "1"}, {"remove": "nothing"}]
    faults += [{"vix": "2500"}, {"unrestrict": "TCS"}, {"vix": "20", "until": "2001-01-01"}]
    faults += [{"firm_exposure": "1"}, {"vix": "20", "remove": "vix"}, {"order_quantity": "9" * 5_000}]
    answers = [(await risk.post(path, order_value="", **each, **WHY)).http for each in faults]

    assert answers == [422] * len(faults)
    assert (await in_force(account, "vix"))["set_by"] == "default"


def test_every_limit_has_words_and_reads_back_as_it_is_shown():
    stored = {"exposure": "1250000.50", "orders_per_day": 100_000, "collar_bps": 125, "vix": 2_250}
    stored |= {"discipline": False, "var_action": "deny"}

    assert TERMS.keys() == Limits.model_fields.keys()
    assert {name: read_limit(name, limit_in_words(name, value)) for name, value in stored.items()} == stored
    with pytest.raises(BadValue, match="unit"):
        read_limit("collar_bps", "50")


async def test_an_open_page_lets_an_idle_account_rest_and_then_does_not_call_it_flat(risk, account):
    path = f"/console/clients/{account.id}"

    async def showing(words):
        shown = words_of(await risk.send("GET", path, headers=REFRESH))
        await asyncio.sleep(0.2)
        return words in shown and shown

    assert "No positions" not in await showing("has not been read from the broker today")
    await risk.get(path)
    await eventually(lambda: showing("No positions."))
    resting = await eventually(lambda: showing("Pehra is not reading it"))

    assert not re.search("No positions|No working orders", resting)


async def test_every_working_order_is_on_some_page(risk, account):
    for _ in range(26):
        await account.at_broker("outside-orders", **OUTSIDE)
    path = f"/console/clients/{account.id}"

    async def first_page():
        return "1 to 25 of 26" in (text := (await risk.get(path)).text) and text

    both = await eventually(first_page) + (await risk.get(f"{path}?orders=9")).text
    cancels = set(re.findall(r'href="([^"]+/cancel)"', both))
    await risk.post(min(cancels), **WHY)

    assert (len(cancels), await ops(account)) == (26, ["cancel"])


async def test_a_client_with_no_broker_session_is_not_shown_as_flat(risk):
    made = await risk.post("/console/clients", client_id="EF1", segments="equity", **WHY)
    shown = words_of(await risk.get(made.headers["Location"]))

    assert "Positions and orders are not known" in shown
    assert not re.search("No positions|₹0.00", shown)


async def test_an_owner_reaches_nothing_of_another_client(calls, account, new_account):
    order, mine = await account.submit(place()), new_account()
    owner, key = Visitor(calls, owner_of(mine)), (await account.get("/v1/mandate"))["key_id"]
    cancel = f"orders/{order['order_id']}/cancel"
    answers = [await owner.get(f"/console/clients/{account.id}{each}") for each in ("", "/limits")]
    for client in (account.id, mine.id):
        root = f"/console/clients/{client}"
        answers += [await owner.get(f"{root}/{each}") for each in (cancel, f"keys/{key}")]
        answers += [await owner.post(f"{root}/{each}", **WHY) for each in (cancel, f"keys/{key}/revoke")]
        answers += [await owner.post(f"{root}/keys/{key}/mandate", edition="x", **WHY)]
    answers.append(await cancel_as(owner_of(mine), account, order))
    asked = {"limits": {"exposure": "77 lakh"}, **WHY}
    waiting = (await calls.call("risk", "PATCH", f"/v1/limits/client/{account.id}", asked)).body["sign_off"]
    own = words_of(await owner.get(f"/console/clients/{mine.id}/limits?sign_off={waiting['id']}"))

    assert ({each.http for each in answers}, await ops(account)) == ({404}, ["place"])
    assert "Exposure" in own
    assert not re.search("77,00,000|Firm's total|Change the limits", own)


async def test_a_persons_cancel_is_journalled_and_is_sent_once(calls, account):
    order = await account.submit(place())
    answers = await asyncio.gather(
        *(cancel_as(who, account, order) for who in ("risk", "risk2", owner_of(account)))
    )
    await account.reaches(order["order_id"], state="cancelled")
    again = await cancel_as("risk", account, order)

    assert {each.http for each in answers} <= {200, 202}
    assert (again.http, again.body["decision_id"], (await ops(account)).count("cancel")) == (200, None, 1)
    told = (await calls.call("risk", "GET", f"/v1/why/{order['order_id']}")).body["steps"]
    assert "A test." in str([each["details"] for each in told if each["kind"] == "cancel_asked"])
    assert "square_off" not in [each["kind"] for each in told]


async def test_an_owner_can_cancel_under_a_freeze(calls, account):
    await account.reaches((await account.submit(place(limit_price="1500.00")))["order_id"], state="filled")
    kept = await account.submit(place(side="SELL", limit_price="1510.00"))
    await calls.call("risk", "POST", "/v1/kill-switches", {"scope": "client", "target": account.id, **WHY})

    assert (await cancel_as(owner_of(account), account, kept)).body["decision_id"]
    assert await ops(account) == ["place", "place", "cancel"]


async def test_a_cancel_says_when_the_order_filled_or_the_broker_refused(account):
    filled, resting = await account.submit(place(limit_price="1500.00")), await account.submit(place())
    await account.reaches(filled["order_id"], state="filled")
    await account.at_broker("faults", next_write="reject")
    answers = [await cancel_as("risk", account, each) for each in (filled, resting)]

    assert [each.http for each in answers] == [409, 409]
    assert ["filled" in str(answers[0].body), "rejected" in str(answers[1].body)] == [True, True]
    assert (await cancel_as(account.agent, account, resting)).http == 403

    env = {"PEHRA_URL": account.calls.facts["url"], "PEHRA_TOKEN": account.calls.facts["tokens"]["risk"]}
    said = CliRunner().invoke(cancel_command.app, [resting["order_id"], "--reason", "Again"], env=env)
    await account.reaches(resting["order_id"], state="cancelled")
    assert f"{account.id}'s order to BUY 10 INFY" in said.output


async def test_a_mandate_binds_is_not_saved_over_a_colleagues_and_its_key_is_revoked(calls, risk, account):
    key = (await account.get("/v1/mandate"))["key_id"]
    path = f"/console/clients/{account.id}/keys/{key}"
    edition = re.search(r'name="edition" value="(\w+)"', (await risk.get(path)).text)[1]
    given = {"symbols": "m&m, tcs", "daily_budget": "2 lakh", "products": "MIS", "hours": ""}

    assert (await risk.post(f"{path}/mandate", edition=edition, **given, **WHY)).http == 303
    assert (await risk.post(f"{path}/mandate", edition=edition, **WHY)).http == 409
    assert (await account.send(place())).http == 403
    assert 'value="₹2,00,000.00"' in (await risk.get(path)).text
    assert "Symbols: M&M, TCS" in words_of(await risk.get(f"/console/clients/{account.id}"))
    await risk.post(f"{path}/revoke", **WHY)
    assert ((await account.send(place(symbol="M&M"))).http, await ops(account)) == (401, [])


async def test_a_client_is_suspended_squared_off_and_reinstated_only_by_two(risk, account):
    path = f"/console/clients/{account.id}"
    await account.submit(place(limit_price="1500.00"))
    await risk.post(f"{path}/status", status="suspended", **WHY)
    assert f"scope=client&amp;target={account.id}" in (await risk.get(f"{path}/square-off")).text
    assert "The client is flat." in (await risk.post(f"{path}/square-off", **WHY)).text
    assert "Reinstate" in (await risk.get(f"{path}/record")).text
    asked = await risk.post(f"{path}/status", status="active", **WHY)

    assert "/console/queues/sign-offs/" in asked.headers["Location"]
    assert b"wait This is not in force" in urlsafe_b64decode(
        re.search(r"\.([\w=-]+)", asked.headers["Set-Cookie"])[1]
    )
    assert (await account.send(place())).codes == ["CLIENT_INACTIVE"]
    assert [each["fields"]["transaction_type"] for each in await account.ledger()] == ["BUY", "SELL"]


async def test_saving_a_record_sends_only_what_was_changed(calls, risk):
    await calls.call("risk", "POST", "/v1/clients", {"client_id": "GH1", "segments": ["equity"], **WHY})
    shown = [("shown_segments", each) for each in ("equity", "currency")]
    form = [("form_token", cookies.form_token(calls.facts["tokens"]["risk"])), *WHY.items(), *shown]
    # A colleague has since taken away currency, which this page still had ticked.
    seen = await risk.send("POST", "/console/clients/GH1/record", [*form, ("segments", "currency")])

    assert seen.headers["Location"] == "/console/clients/GH1"
    assert (await calls.call("risk", "GET", "/v1/clients/GH1")).body["segments"] == []


async def test_the_list_is_searched_and_paged(risk):
    first = await risk.get("/console/clients?search=demo&status=")
    second = await risk.get(html.unescape(re.search(r'rel="next" href="([^"]+)"', first.text)[1]))
    listed = re.findall(r'href="/console/clients/(\w+)"', first.text + second.text)

    assert sorted(listed) == sorted(f"DEMO{number}" for number in range(1, 61))
    assert "No client matches" in (await risk.get("/console/clients?search=%25")).text
