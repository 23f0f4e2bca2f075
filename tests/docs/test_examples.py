"""Every block of every page is run on one demo, in the page's order, unless `exemptions.py` says why not."""

import asyncio
import shlex
import tomllib
from pathlib import Path

import httpx
import pytest

from gateway.drill.calls import place
from tests.docs.data_blocks import check_csv, check_json
from tests.docs.exemptions import EXEMPTIONS, reason_not_to_run
from tests.docs.pages import BLOCKS, PAGES, ROOT, SHELLS, words_of
from tests.docs.reader import PROGRAMS, Reader
from tests.docs.scenes import buy_shares, scene_of

SETTINGS = {"demo_clients": 2}
# It derives a key from a passphrase three times, and makes two more installs.
SLOW = ("docs/backup.md",)
# A firm's Rego is tested by the commands of its page.
NOT_EXAMPLES = ("text", "mermaid", "rego")
RUNNERS = {
    "json": check_json,
    "csv": check_csv,
    "python": Reader.run_python,
    "toml": lambda _, text: tomllib.loads(text),
} | dict.fromkeys(SHELLS, Reader.enter)


def examples_in(block):
    return (
        [] if block.language in NOT_EXAMPLES else block.commands if block.language in SHELLS else [block.text]
    )


def to_run(page):
    found = [(block, example) for block in page.blocks for example in examples_in(block)]
    return [(block, example) for block, example in found if not reason_not_to_run(page.name, example)]


@pytest.fixture
def reader(served, tmp_path):
    with httpx.Client(trust_env=False, timeout=60) as served.http:
        yield Reader(served, tmp_path)


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=name, marks=[pytest.mark.slow] * (name in SLOW))
        for name, page in PAGES.items()
        if to_run(page)
    ],
)
def test_a_pages_examples_work(reader, page):
    with scene_of(page, reader):
        for block, example in to_run(page):
            RUNNERS[block.language](reader, example)


def test_the_example_agent_fits_its_order_to_its_limits(reader):
    source = (ROOT / "docs/examples/agent.py").read_text()

    assert reader.run_python(source, "agent2").splitlines()[-1] == "The cancel was submitted."
    assert "ORDER_VALUE_EXCEEDED" in reader.printed
    assert [(each["op"], each["fields"].get("quantity")) for each in reader.sim("ledger?client=DEMO2")] == [
        ("place", "336"),
        ("cancel", None),
    ]


def test_every_example_can_be_run_or_is_exempt():
    def can_be_run(block, example):
        if block.language in SHELLS:
            return Path(words_of(example)[0]).name in PROGRAMS
        return block.language in RUNNERS

    found = (each for page in PAGES.values() for each in to_run(page))
    assert [(str(block), example) for block, example in found if not can_be_run(block, example)] == []


def test_no_exemption_outlives_its_example():
    found = [(block.page, example) for block in BLOCKS for example in examples_in(block)]

    assert [each for each in EXEMPTIONS if not any(each.covers(*example) for example in found)] == []


def test_the_documented_sql_runs_once_the_gateway_has_stopped(reader, served):
    page = PAGES["docs/search.md"]
    (query,) = (block.text for block in page.blocks if block.language == "sql")
    (command,) = (each for each in page.commands if "chdb" in each)
    reader.placeholders["DATA_DIR"] = lambda: served.data_dir
    reader.call("agent", "POST", "/v1/orders", place(quantity=400), http=403)
    buy_shares(reader)
    asyncio.run(served.stop())

    assert "ORDER_VALUE_EXCEEDED" in reader.enter(command)
    assert "DEMO1" in reader.enter(shlex.join([*words_of(command)[:-1], query]))
