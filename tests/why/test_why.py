"""Why, and the case file, as staff and clients see them."""

import base64
import hashlib
import json
import re
from html.parser import HTMLParser
from urllib.parse import quote

import pytest

from gateway.drill.calls import cancel, modify, place
from gateway.ids import new_id
from gateway.why.finder import DENIALS_MAX
from gateway.why.privacy import CROWD
from tests.account import eventually
from tests.rules.desk import fill, settled

SETTINGS = {"runaway_strikes": 1_000_000, "reconcile_seconds": 0.5, "demo_clients": 24}
MARKUP = '</script><img src="x" onerror="alert(1)"><!--'


async def why(calls, wanted, query="", who="compliance"):
    return await calls.call(who, "GET", f"/v1/why/{quote(wanted, safe='')}?{query}")


async def told(calls, wanted, words="", **how):
    """Waits until the account holds these words."""

    async def look():
        answer = (await why(calls, wanted, **how)).body
        return words in " ".join(answer.get("account", ())) and answer.get("account") and answer

    return await eventually(look, 60)


async def resting(account, **args):
    answer = (await settled(account, place(**args))).body
    await account.reaches(answer["order_id"], state="working")
    return answer


async def kill(calls, **asked):
    reply = await calls.call("risk", "POST", "/v1/kill-switches", asked)
    assert reply.http == 201, reply.body
    return reply.body["id"]


def results(step):
    return {each["name"]: each for each in step["decision"]["controls"]}


def take_case(desk, wanted, *options):
    out = desk.folder / f"{new_id()}.html"
    desk.pehra("case", wanted, "--out", out, *options, who="compliance")
    return out.read_text(encoding="utf-8"), out.with_suffix(".proof.json")


def verify(desk, proof_file):
    key = desk.pehra("audit", "public-key", who="compliance").strip()
    return desk.run("audit", "verify", proof_file, "--public-key", key).exit_code


async def firm_total(desk, answer):
    """As recorded, and as worded."""
    decision = answer["steps"][0]["decision"]
    recorded = (await desk.get(f"/v1/decisions/{decision['decision_id']}"))["input"]["firm"]["security_after"]
    return [str(recorded), decision["facts"]["firm.security_after"]]


def bodies_in(proof_file):
    return [each["body"] for each in json.loads(proof_file.read_text())["records"]]


# It counts who has traded on this gateway, so it comes first.
async def test_a_decision_is_sealed_only_while_a_firm_total_could_point_to_someone(calls, new_account, desk):
    owner, sibling, *others = (new_account() for _ in range(2 + CROWD))
    for account in (owner, sibling):
        desk.change("limits", "assign", account.id, "--pan", "ZYXWV9876A")
    for account in (sibling, *others[:-1]):
        await resting(account, quantity=37)
    among_few = await told(calls, (await resting(owner))["order_id"])
    await resting(others[-1], quantity=41)
    in_crowd = await told(calls, (await resting(owner, quantity=11))["order_id"])

    few_html, few_proof = take_case(desk, among_few["order_id"])
    _, unsealed_proof = take_case(desk, among_few["order_id"], "--unsealed")
    crowd_html, crowd_proof = take_case(desk, in_crowd["order_id"])

    [seal] = json.loads(bodies_in(few_proof)[-1])["data"]["sealed"]
    assert seal["sha256"] == hashlib.sha256(bodies_in(unsealed_proof)[0].encode()).hexdigest()
    assert [each for each in await firm_total(desk, among_few) if each in few_html] == []
    assert [each for each in await firm_total(desk, in_crowd) if each not in crowd_html] == []
    assert json.loads(bodies_in(crowd_proof)[0])["verdict"] == "allow"
    assert not any(re.search(rf"{each.id}\b|{each.agent}\b", few_html + crowd_html) for each in others)
    assert [verify(desk, each) for each in (few_proof, unsealed_proof, crowd_proof)] == [0, 0, 0]


async def test_every_id_of_an_order_gives_its_whole_chain(calls, account, desk):
    key, said = f"a/key of {account.id}?", {"user_message": "इन्फोसिस खरीदो", "agent_output": "Buying.\x1b[2J"}
    await fill(account, place(quantity=1, limit_price="1500.00"))
    placed = await account.send(place(quantity=100) | {"provenance": said}, key)
    order_id = placed.body["order_id"]
    await account.reaches(order_id, state="working")
    denied = await settled(account, modify(order_id, limit_price="1700.00"))
    modified = await settled(account, modify(order_id, limit_price="1500.00"))
    answer = await told(calls, order_id, "reported trade")

    trade = re.search(r"reported trade (\S+)", " ".join(answer["account"]))[1]
    ids = [placed.body[name] for name in ("decision_id", "tag", "broker_order_id")]
    ids += [
        key,
        placed.headers["x-trace-id"],
        answer["order"]["exchange_order_id"],
        trade,
        denied.body["decision_id"],
    ]
    for each in ids:
        assert (await why(calls, each)).body["steps"] == answer["steps"], each
    assert answer["account"][0].startswith(f"{account.id}'s order to buy 100 INFY on NSE at Rs 1,500.00")
    for number in ("broker_order_id", "exchange_order_id"):
        assert (await why(calls, answer["order"][number])).body["account"] == answer["account"]
    by_its_trace = (await why(calls, modified.headers["x-trace-id"])).body
    assert by_its_trace["decision_id"] == modified.body["decision_id"]
    assert "was executed. 100 of 100 filled" in answer["account"][0]
    decisions = [step for step in answer["steps"] if step["decision"]]
    cap = results(decisions[0])["order_cap"]
    assert (cap["result"], cap["observed"], cap["limit"]) == ("passed", "Rs 1,49,500.00", "Rs 5,00,000.00")
    assert results(decisions[0])["freeze"]["result"] == "not_applicable"
    assert said.items() < decisions[0]["decision"]["callers_claim"].items()
    [refused] = [step for step in decisions if step["decision"]["decision_id"] == denied.body["decision_id"]]
    assert results(refused)["price_collar"]["result"] == "failed"
    assert len([step for step in answer["steps"] if step["wire"]]) == len(await account.ledger()) - 1
    printed = desk.pehra("why", key, who="compliance")
    assert printed.startswith(answer["account"][0])
    assert "\x1b" not in printed


async def test_a_denial_says_that_nothing_was_sent_and_why(calls, account):
    over, garbled = await settled(account, place(quantity=1_000)), await account.send(b"{")
    stray = await settled(account, cancel(new_id()))

    for reply in (over, garbled, stray):
        answer = (await why(calls, reply.body["decision_id"], who=account.agent)).body
        assert (answer["state"], answer["order_id"], len(answer["steps"])) == ("denied", None, 1)
        assert "nothing was sent" in answer["account"][0]
        assert reply.body["reasons"][0]["message"] in answer["account"][1]


async def test_an_id_of_several_orders_lists_them_until_it_is_narrowed(calls, new_account, desk):
    first, second, key = new_account(), new_account(), new_id()
    for account in (first, second):
        await resting(account, quantity=1)
    orders = [(await account.send(place(), key)).body["order_id"] for account in (first, second)]

    several = (await why(calls, key)).body
    day = several["matches"][0]["at"][:10]

    assert (several["status"], [each["id"] for each in several["matches"]]) == ("several", orders[::-1])
    assert desk.run("why", key).exit_code == 3
    assert (await calls.call("compliance", "POST", "/v1/case-files", {"id": key})).http == 409
    assert (await why(calls, key, f"client_id={second.id}&date={day}")).body["order_id"] == orders[1]
    assert (await why(calls, key, who=first.agent)).body["order_id"] == orders[0]
    assert (await why(calls, key, "date=2020-01-01")).http == 404


async def test_another_client_can_neither_see_an_order_nor_get_into_its_chain(calls, new_account):
    owner, other = new_account(), new_account()
    order = await resting(owner)
    names = ("order_id", "decision_id", "tag", "broker_order_id")
    unseen = [(await why(calls, order[name], who=other.agent)).http for name in names]
    unseen.append((await why(calls, order["order_id"], f"client_id={owner.id}", other.agent)).http)
    await resting(other, quantity=1)
    await settled(other, cancel(order["order_id"]))

    own_denial = (await why(calls, order["order_id"], who=other.agent)).body
    await other.send(place(quantity=2), order["order_id"])
    for_staff = (await why(calls, order["order_id"])).body

    assert unseen == [404] * 5
    assert order["broker_order_id"] not in json.dumps(own_denial)
    assert for_staff["order_id"] == order["order_id"]
    assert other.agent not in json.dumps(for_staff)


async def test_outside_rejected_and_unknown_orders_read_truthfully(calls, account):
    await resting(account, quantity=1)
    asked = {
        "exchange": "NSE",
        "symbol": "INFY",
        "side": "BUY",
        "quantity": 3,
        "price": "1490.00",
        "product": "MIS",
    }
    outside = await told(calls, (await account.at_broker("outside-orders", **asked))["order_id"])
    await calls.sim("faults", {"next_write": "reject"})
    rejected = await told(calls, (await settled(account, place(quantity=4))).body["decision_id"])
    await calls.sim("faults", {"next_write": "drop_reply"})
    found = await told(
        calls, (await settled(account, place(quantity=5))).body["order_id"], "Pehra found the order"
    )

    assert "placed outside Pehra" in outside["account"][0]
    assert not any(step["decision"] for step in outside["steps"])
    assert (await why(calls, outside["order_id"])).body["order"] == outside["order"]
    assert (rejected["state"], "rejected by the broker" in rejected["account"][0]) == ("rejected", True)
    assert (found["state"], "no sure reply" in " ".join(found["account"])) == ("working", True)


async def test_a_flood_of_denials_does_not_bury_what_became_of_an_order(calls, account):
    order_id = (await resting(account))["order_id"]
    for _ in range(2 * DENIALS_MAX + 5):
        last = await account.send(modify(order_id, limit_price="1700.00"))
    await settled(account, cancel(order_id))

    answer = await told(calls, last.body["decision_id"], "was cancelled")

    assert answer["state"] == "cancelled"
    assert last.body["decision_id"] in {step["details"].get("Decision ID") for step in answer["steps"]}
    assert "denied requests" in answer["notes"][0]


async def test_a_square_off_names_who_began_it(calls, account):
    await fill(account, place(limit_price="1500.00"))
    reply = await calls.call(
        "risk", "POST", "/v1/square-offs", {"client_id": account.id, "reason": "Margin call"}
    )

    answer = await told(calls, reply.headers["x-trace-id"])

    assert "part of a square-off" in answer["account"][0]
    assert "Margin call" in answer["account"][1]


@pytest.mark.parametrize(
    ("path", "named"),
    [
        ("%00", "id"),
        ("x" * 256, "id"),
        ("", "id"),
        ("x?date=soon", "date"),
        ("x?date=9999-12-31", "date"),
        ("x?day=1", "day"),
    ],
)
async def test_a_bad_question_is_refused_and_its_fault_named(calls, path, named):
    reply = await calls.call("compliance", "GET", f"/v1/why/{path}")

    assert (reply.http, reply.body["reasons"][0]["observed"]) == (422, named)


@pytest.mark.parametrize("wanted", ["f" * 32, "0" * 32, "x' OR 1 = 1 --", "\\", "{a:String}"])
async def test_an_id_that_nothing_has_is_not_found(calls, wanted):
    assert (await why(calls, wanted)).http == 404


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.inside = [], {}
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.inside.setdefault(self.lasttag, data)


async def test_a_client_is_told_no_siblings_price_firm_total_or_kills_reason(calls, new_account, desk):
    owner, sibling = new_account(), new_account()
    for account in (owner, sibling):
        desk.change("limits", "assign", account.id, "--pan", "ABCDE1234F")
    await resting(sibling, symbol="M&M", side="SELL", quantity=37, limit_price="3041.70")
    order_id = (await resting(owner, symbol="M&M", limit_price="2990.00"))["order_id"]
    crossing = await settled(owner, modify(order_id, limit_price="3050.00"))
    kill_id = await kill(calls, scope="client", target=owner.id, reason=f"In concert with {sibling.id}")
    for_staff = await told(calls, order_id, "was cancelled")
    await calls.call("risk", "DELETE", f"/v1/kill-switches/{kill_id}?reason=Over")

    html, proof_file = take_case(desk, order_id)
    whole_html, _ = take_case(desk, order_id, "--unsealed")
    for_agent = json.dumps((await why(calls, order_id, who=owner.agent)).body)

    notes = [sibling.id, "In concert"]
    figures = ["3,041.70", "3041.70", "30417000", *await firm_total(desk, for_staff)]
    assert crossing.codes == ["SELF_TRADE"]
    assert [each for each in notes + figures if each not in whole_html] == []
    assert [each for each in notes + figures if each in for_agent] == []
    for shown in (html, proof_file.read_text(), for_agent):
        assert [each for each in notes if each in shown] == []
        assert "kill" in shown
    assert "case_file_taken" not in for_agent
    assert verify(desk, proof_file) == 0


async def test_a_case_file_is_one_inert_page_with_its_proof_and_is_journalled(calls, account, desk):
    said = {"user_message": MARKUP, "agent_output": "{{ 7 * 191 }}"}
    order_id = (await settled(account, place() | {"provenance": said})).body["order_id"]

    html, proof_file = take_case(desk, order_id, "--reason", MARKUP)

    page = Page(html)
    policy = next(given["content"] for _, given in page.tags if "http-equiv" in given)
    style_hash = base64.b64encode(hashlib.sha256(page.inside["style"].encode()).digest()).decode()
    assert [given for tag, given in page.tags if tag == "script"] == [
        {"type": "application/json", "id": "pehra-proof"}
    ]
    assert not any({"src", "href", "onerror"} & given.keys() for _, given in page.tags)
    assert policy.startswith(f"default-src 'none'; style-src 'sha256-{style_hash}';")
    assert said["agent_output"] in html
    assert json.loads(page.inside["script"]) == json.loads(proof_file.read_text())
    assert verify(desk, proof_file) == 0
    taken = (await why(calls, order_id)).body["steps"]
    [details] = [step["details"] for step in taken if step["kind"] == "case_file_taken"]
    assert ("compliance" in details["By"], details["Reason"]) == (True, MARKUP)
    assert desk.run("case", order_id, "--out", proof_file).exit_code == 1
    proof_file.write_text(proof_file.read_text().replace("INFY", "SAIL", 1))
    assert verify(desk, proof_file) != 0


async def test_an_approval_is_in_the_chain_and_its_id_finds_the_order(calls, account):
    await account.set_limits(approval_value="10000")
    held = [(await settled(account, place(quantity=size))).body for size in (10, 11)]
    waiting = (await why(calls, held[0]["order_id"])).body
    ids = [(await why(calls, each["order_id"])).body["steps"][0]["details"]["Approval ID"] for each in held]

    for approval_id, action in zip(ids, ("approve", "refuse"), strict=True):
        reply = await calls.call(
            "risk", "POST", f"/v1/approvals/{approval_id}/{action}", {"reason": "Looked"}
        )
        assert reply.http < 300, reply.body
    sent, refused = await told(calls, ids[0], "was working"), await told(calls, ids[1], "refused approval")

    assert (waiting["state"], results(waiting["steps"][0])["human_approval"]["result"]) == (
        "awaiting_approval",
        "held",
    )
    assert results(waiting["steps"][0])["human_approval"]["limit"] == "Rs 10,000.00"
    assert [step["title"] for step in sent["steps"][:3]] == [
        "New order: held for approval",
        "Approved",
        "New order: allowed",
    ]
    assert (refused["order_id"], refused["state"]) == (held[1]["order_id"], "not_sent")
    assert len(await account.ledger()) == 1
    report = await calls.call("compliance", "POST", "/v1/policy/replays", {"client_id": account.id})
    assert (report.body["changed"], report.body["failed"], report.body["replayed"] >= 3) == (0, 0, True)
