import asyncio
import html
import json
import random
import re
from contextlib import closing
from types import SimpleNamespace

import pytest
from playwright.async_api import expect
from typer.testing import CliRunner

from audit.record import Chain, Entry
from gateway.background import Background
from gateway.cli.main import app
from gateway.clock import from_ms
from gateway.demo.traffic import Traffic
from gateway.drill.calls import cancel, modify, place
from gateway.errors import Unavailable
from gateway.overview.flow import FlowReader
from gateway.overview.shared import GRACE_MS, Shared
from gateway.services.folder import DataFolder
from gateway.staff.files import GATEWAY_FILE
from tests.account import eventually
from tests.audit.conftest import clickhouse, rig  # noqa: F401
from tests.console.browser import PHONE, assert_usable
from tests.console.visitor import Visitor
from tests.freezing import frozen
from tests.staff.install import Install

SETTINGS = {"demo_clients": 12, "unknown_alert_seconds": 0.2, "reconcile_seconds": 0.5}
HOSTILE = '<img src=x onerror="alert(1)">'
OPENS_MS = 1_799_034_300_000
MINUTE_MS = 60_000


async def cards(calls, who="viewer"):
    """The words of each card, by its ID."""
    seen = await Visitor(calls, who).get("/console/today")
    assert seen.http == 200
    found = re.findall(r'<section class="card" id="(\w+)"(.*?)</section>', seen.text, re.DOTALL)
    return {name: html.unescape(" ".join(re.sub("<[^>]*>", " ", card).split())) for name, card in found}


async def shown(calls, card, *wanted):
    async def look():
        found = await cards(calls)
        return all(each in found[card] for each in wanted) and found

    return await eventually(look)


async def test_an_order_is_seen_to_arrive(browser, account):
    page = await browser.page_for("viewer", hurried=False)
    await expect(page.locator("#readiness")).to_contain_text("Ready for orders")
    await expect(page.locator("#latest")).to_contain_text("No order has come today.")

    order = await account.submit(place(quantity=300))
    await account.submit(modify(order["order_id"], quantity=320))
    strange = [place(quantity=1_000), place(symbol="NOSUCH"), place(symbol=HOSTILE), cancel("0" * 32), b"["]
    for sir in strange:
        await account.send(sir)

    await expect(page.locator("#latest tbody tr")).to_have_count(7)
    row = page.locator("#latest tr", has_text="Buy 300 INFY")
    await expect(row).to_contain_text(re.compile(rf"Allowed\s+{account.id}.*1,495.00", re.DOTALL))
    await expect(page.locator("#figures")).to_contain_text("71.4% of 7 decisions")
    await expect(page.locator("#reasons tr", has_text="Order value exceeded")).to_contain_text("20.0%")
    await expect(page.locator("#nearest")).to_contain_text("₹4,78,400 of ₹10,00,000")
    await expect(page.get_by_role("img", name="2 allowed, 0 held, 5 denied")).to_be_visible()
    await expect(page.get_by_role("img", name="p99")).to_be_visible()
    await page.get_by_text("Each reference file").click()
    await expect(page.locator("#readiness tr", has_text="F&O ban list")).to_contain_text("2027-01-04")
    await page.set_viewport_size(PHONE)
    await assert_usable(page)


async def test_each_red_item_comes_with_its_fix(browser, calls, new_account):
    unanswered, logged_out = new_account(), new_account()
    await unanswered.at_broker("faults", next_write="lost")
    await unanswered.send(place())
    await logged_out.submit(place())
    await logged_out.at_broker("sessions")
    asked = {"scope": "algo", "target": "SOME-ALGO", "reason": HOSTILE}
    kill = (await calls.call("risk", "POST", "/v1/kill-switches", asked)).body
    page = await browser.page_for("risk")
    troubles = page.locator(".troubles li")

    await expect(troubles.filter(has_text="Broker logins")).to_contain_text(f"pehra login {logged_out.id}")
    unknown = troubles.filter(has_text="1 order may or may not be at the broker")
    await expect(unknown.get_by_role("link")).to_have_attribute("href", "/console/queues")
    await expect(page.locator("#readiness header")).to_contain_text("3 to see to")
    await assert_usable(page)
    await troubles.get_by_role("link", name="SOME-ALGO").click()
    await page.wait_for_url(f"**/kills/{kill['id']}")


async def test_the_board_names_what_is_down_and_old_figures_are_marked(calls, served, account):
    await account.submit(place())
    await shown(calls, "nearest", "As of", account.id)
    pids = served.facts["pids"]

    with frozen(pids["postgres"], pids["redis"]):
        down = "PostgreSQL Cannot be relied on", "Redis Cannot be relied on", "Cannot be checked"
        found = await shown(calls, "readiness", "New orders are stopped", "Bring it back", *down)
        preview = (await Visitor(calls, "risk").get("/console/kills/preview?scope=algo&target=A")).text

    assert ("there may be working orders" in preview, "No working order" in preview) == (True, False)
    assert "Calendar As last read" in found["readiness"]
    assert re.search(f"Not current: this is as of .* cannot read redis.*{account.id}", found["nearest"])
    assert "Open orders \N{EN DASH} Not known now" in found["figures"]
    assert "Buy 10 INFY" in found["latest"]
    await shown(calls, "readiness", "PostgreSQL Answering", "Redis Answering")


async def test_a_new_install_is_told_what_it_still_needs(http, tmp_path):
    async with Install(tmp_path, with_broker=False) as install:
        await install.set_up(http)
        board = (await cards(install.calls(http), "admin"))["readiness"]

    wanted = "New orders are stopped", "pehra load INSTRUMENT_MASTER", "No ban_list"
    assert [each for each in wanted if each not in board] == []


async def test_sample_traffic_is_varied_and_trips_nothing(calls, served, new_account):
    await eventually(lambda: is_ready(calls))
    accounts = [new_account() for _ in range(4)]
    facts = served.facts | {"clients": {each.agent: each.id for each in accounts}}
    kills = (await calls.call("risk", "GET", "/v1/kill-switches")).body

    def run():
        with closing(Traffic(facts, None, random.Random(1))) as traffic:
            for _ in range(50):
                traffic.step()
        return traffic.answers

    assert set(await asyncio.to_thread(run)) >= {"submitted", "denied", "awaiting_approval"}
    sent = [entry["op"] for each in accounts for entry in await each.ledger()]
    assert set(sent) == {"place", "modify", "cancel"}
    assert {"open", "cancelled"} < {each["state"] for each in await calls.sim("orders")}
    assert (await calls.call("risk", "GET", "/v1/kill-switches")).body == kills


async def is_ready(calls):
    return (await calls.call(None, "GET", "/readyz")).http == 200


def test_sample_traffic_refuses_a_real_gateway_whatever_its_folder_holds(served, tmp_path):
    with DataFolder(tmp_path / "real") as folder:
        whereabouts = {"url": served.facts["url"], "demo": False, "certificate": None}
        folder.write_private(GATEWAY_FILE, json.dumps(whereabouts))
        folder.write_private("demo.json", json.dumps(served.facts))
        result = CliRunner().invoke(app, ["traffic", "--count=1", f"--data-dir={folder.path}"])

    assert (result.exit_code, "is a real one" in result.output) == (1, True)


class Day:
    """A journal with two writers, and a clock that moves only when told to."""

    def __init__(self, rig):  # noqa: F811
        self.at_ms, self.starts_ms, self.periods = OPENS_MS, OPENS_MS, []
        self._rig, self._chains = rig, [Chain("one"), Chain("two")]
        reader = SimpleNamespace(select=self._select, page=rig.reader.page)
        self.flow = FlowReader(reader, lambda: self.starts_ms, SimpleNamespace(now_ms=lambda: self.at_ms))

    async def store(self, entries, times=1):
        rows = b"".join(self._chains[number % 2].seal(each) for number, each in enumerate(entries))
        for _ in range(times):
            await self._rig.connection.insert(rows)

    async def _select(self, columns, query, parameters):
        if "took_ms" in columns:
            self.periods.append(parameters["since"] // 1_000)
        return await self._rig.reader.select(columns, query, parameters)


def denial(after_ms, *codes):
    caller = {"key_id": "key", "role": "agent", "client_id": "C1"}
    data = {"origin": {"caller": caller, "address": "", "trace_id": ""}, "idempotency_key": "", "reasons": []}
    return Entry("decision", from_ms(OPENS_MS + after_ms), data, verdict="deny", codes=list(codes))


def outcome(took_ms, refs=("tag", "number"), codes=()):
    at, decision_id = from_ms(OPENS_MS + took_ms), f"{OPENS_MS:012x}{0:020x}"
    return Entry("outcome", at, {}, decision_id=decision_id, refs=list(refs), codes=list(codes))


async def test_figures_cover_every_writer_and_count_a_repeated_record_once(rig):  # noqa: F811
    day = Day(rig)
    denials = [denial(-1, "OLD"), denial(0, "A", "B"), denial(MINUTE_MS, "INSUFFICIENT_MARGIN", "A")]
    unaccepted = [outcome(9_000, codes=["TIMEOUT"]), outcome(9_000, refs=["tag"])]
    await day.store([*denials, *map(outcome, [*range(1, 99), 1_234, 5_000]), *unaccepted], times=2)
    day.at_ms += MINUTE_MS + 1_000
    flow = await day.flow.read()

    assert (flow.total.denials, flow.total.counts["failed"]) == ({"A": 2}, 1)
    assert flow.total.latency == (50, 1_200)
    assert [tally.decisions for _, tally in flow.minutes[-3:]] == [0, 1, 1]


async def test_what_is_over_is_read_again_only_for_a_late_record_or_a_new_day(rig):  # noqa: F811
    day = Day(rig)
    await day.store([denial(0, "A")])

    async def look():
        day.at_ms += 120 * MINUTE_MS
        day.periods.clear()
        return (await day.flow.read()).total.decisions, OPENS_MS in day.periods

    assert [await look(), await look()] == [(1, True), (1, False)]
    await day.store([denial(1, "SPOOLED")])
    assert [await look(), await look()] == [(2, True), (2, False)]
    day.starts_ms = day.at_ms
    assert await look() == (0, False)


@pytest.mark.parametrize("trouble", ["fails", "hangs"])
async def test_viewers_share_one_read_and_a_figure_that_is_not_refreshed_is_not_current(trouble):
    reads, clock, background = [], SimpleNamespace(now_ms=lambda: 0), Background()

    async def read():
        reads.append(clock.now_ms())
        if len(reads) > 1:
            await asyncio.sleep(3_600 * (trouble == "hangs"))
            raise Unavailable("journal", "it is down")
        return "figure"

    shared = Shared(read, lambda _: 1_000, background, clock)
    await asyncio.gather(*(shared.get() for _ in range(20)))
    assert ((await shared.get()).current, reads) == ("figure", [0])

    clock.now_ms = lambda: 1_000 + GRACE_MS * (trouble == "hangs")
    reading = await shared.get()
    await background.stop()
    assert (reading.current, reading.last, reading.at_ms) == (None, "figure", 0)
