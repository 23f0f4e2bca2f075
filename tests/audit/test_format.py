"""The format is permanent. A failure here means that old journals would no longer read as documented."""

import hashlib
import json
import re
from datetime import UTC, datetime
from pathlib import Path

import pytest

from audit.record import Chain, Entry
from audit.store import TABLE
from brokers.errors import BrokerError
from brokers.model import Instruction, Outcome, Ticket, Trade, Wire
from gateway.book.rows import Account, Mismatch, Order, Request, Stake
from gateway.directory.people import Caller
from gateway.journal import records
from gateway.journal.records import DecisionData, Origin, OutcomeData, Unparsed, UpdateData
from gateway.policy.reasons import Reason
from killswitch.switch import Kill
from tests.account import eventually

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "journal.md").read_text()
SHAPES = {
    "`decision`": DecisionData,
    "`outcome`": OutcomeData,
    "`order_update` and `account_update`": UpdateData,
    "Order": Order,
    "Account": Account,
}
SMALL_SHAPES = (Origin, Caller, Reason, Unparsed, Ticket, Instruction, Request, Outcome, BrokerError, Wire)


def documented_names(heading):
    section = re.split(r"\n#+ ", PAGE.partition(f"# {heading}\n")[2])[0]
    cells = re.findall(r"^\| (`[^|]+) \|", section, re.MULTILINE)
    return {name for cell in cells for name in re.findall(r"`(\w+)`", cell)}


def test_the_documented_example_is_what_is_written(monkeypatch):
    monkeypatch.setattr("os.urandom", bytes)
    at = datetime(2027, 1, 4, 3, 45, 0, 250_000, UTC)
    row = json.loads(Chain("w1").seal(Entry("spool_overflow", at, {"denials_dropped": 2})))

    assert f"\n{row['body']}\n" in PAGE
    assert f"\n{row['hash']}\n" in PAGE
    assert (
        row["hash"] == hashlib.sha256(bytes(32) + hashlib.sha256(row["body"].encode()).digest()).hexdigest()
    )


async def test_the_table_has_the_documented_columns(rig):
    columns = rig.clickhouse.query(
        f"SELECT name, type FROM system.columns WHERE table = '{TABLE}' AND default_kind = ''"
    ).result_rows

    assert {name for name, _ in columns} == documented_names("The table")
    assert [name for name, kind in columns if f"| `{name}` | `{kind}` |" not in PAGE] == []


async def test_each_searchable_column_is_a_copy_from_the_body(rig):
    texts = dict.fromkeys(
        ("client_id", "order_id", "decision_id", "verdict", "symbol", "algo_id", "strategy_id")
    )
    given = {name: f"a {name}" for name in texts} | {"codes": ["A", "B"], "refs": ["1", "2"]}
    rig.writer().append(Entry("note", datetime(2027, 1, 4, 3, 45, 0, 1, UTC), None, **given))
    await eventually(rig.stored)

    row = json.loads(rig.clickhouse.raw_query(f"SELECT * FROM {TABLE}", fmt="JSONEachRow"))
    body = json.loads(row["body"])
    assert {name: row[name] for name in given} == {name: body[name] for name in given} == given
    assert (row["at"], body["at"]) == ("2027-01-04 03:45:00.000001", "2027-01-04T03:45:00.000001Z")


@pytest.mark.parametrize("heading", SHAPES)
def test_a_records_fields_are_the_documented_ones(heading):
    assert documented_names(heading) - {"type"} == set(SHAPES[heading].__struct_encode_fields__)


@pytest.mark.parametrize(
    "shape", [*SMALL_SHAPES, Trade, Stake, Mismatch, Kill], ids=lambda each: each.__name__
)
def test_a_small_shapes_fields_are_the_documented_ones(shape):
    fields = re.search(rf"^\| {shape.__name__} \| ([^|]+) \|", PAGE, re.MULTILINE)[1]

    assert re.findall(r"`(\w+)`", fields) == list(shape.__struct_encode_fields__)


def test_every_kind_that_the_code_names_is_documented():
    named = {value for name, value in vars(records).items() if name.isupper() and isinstance(value, str)}
    for path in (*ROOT.glob("gateway/*/*.py"), *ROOT.glob("audit/*.py")):
        named.update(
            re.findall(
                r'(?:Entry|_entry|\._record|\.change_row|registrar\.apply)\(\s*"(\w+)"', path.read_text()
            )
        )

    assert {"square_off", "limits_changed", "reference_loaded"} <= named
    sections = (page.read_text().partition("# Journal records\n")[2] for page in ROOT.glob("docs/*.md"))
    elsewhere = {name for text in sections for name in re.findall(r"`(\w+)`", text.partition("\n## ")[0])}
    assert named - documented_names("Kinds") - elsewhere == set()


def test_a_token_in_any_field_is_removed_before_sealing():
    token = "pehra_" + "x" * 43
    row = Chain("w1").seal(Entry("note", datetime.now(UTC), {"said": f"use {token}."}, refs=[token]))

    assert token.encode() not in row
    assert json.loads(json.loads(row)["body"])["data"] == {"said": "use [token removed]."}
