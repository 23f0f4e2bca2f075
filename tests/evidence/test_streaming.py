"""An export's pages, and how it ends when the journal fails or its caller leaves."""

import asyncio
import json
from datetime import timedelta

import pytest

from audit.query import Filter
from audit.record import Entry
from audit.store import JournalDown
from gateway.api.files import Download
from gateway.clock import Clock, to_ms
from gateway.directory.people import Caller
from gateway.errors import Unavailable
from gateway.evidence import exports as exporting
from gateway.evidence import staging
from gateway.evidence.lanes import Lane
from gateway.evidence.search import Search
from gateway.evidence.summaries import Summaries
from gateway.journal.records import DecisionData, Origin
from gateway.refusals import Refused
from tests.audit.rig import now

ORIGIN = Origin(Caller("compliance1", "compliance"), "127.0.0.1", "trace")


@pytest.fixture
async def export(rig, tmp_path, monkeypatch):
    monkeypatch.setattr(exporting, "PAGE_ROWS", 2)
    writer, lane = rig.writer(), Lane([rig.reader], 30, 1)
    for number in range(5):
        writer.append(Entry("decision", now(), DecisionData(ORIGIN, f"key{number}", ()), verdict="deny"))
    exports = exporting.Exports(exporting.ExportDesk(writer, Clock(), tmp_path), lane, Summaries(lane))
    return lambda form: exports.decisions(ORIGIN, "", Search(), form)


async def test_an_export_comes_a_page_at_a_time_oldest_first(export):
    pages = [
        [json.loads(line)["idempotency_key"] for line in page.splitlines()] async for page in export("jsonl")
    ]

    assert pages == [["key0", "key1"], ["key2", "key3"], ["key4"]]


@pytest.mark.parametrize(("origin", "made_days_ago"), [("agent", 3), ("outside", 0)])
async def test_a_cancel_is_told_with_what_its_order_did_days_before(rig, origin, made_days_ago):
    writer, at = rig.writer(), now()
    row = {"origin": origin, "created_at_ms": to_ms(at - timedelta(made_days_ago))}
    writer.append(Entry("order_update", at - timedelta(3), {}, order_id="old"))
    await writer.write(Entry("decision", at, {"row": row}, order_id="old", verdict="allow"))
    decisions, _ = await rig.reader.page(Filter(["decision"]), 1)

    assert len(await exporting._sequels_of(rig.reader, decisions)) == 1


async def test_a_failure_midway_is_written_in_the_file_which_is_never_ended(export, rig, monkeypatch):
    async def down(*_, **__):
        raise JournalDown("it is down")

    async def send(message):
        sent.append(message)
        monkeypatch.setattr(rig.reader, "page", down)

    sent = []
    with pytest.raises(Unavailable):
        await Download(export("csv"), "decisions", "csv")({}, asyncio.Event().wait, send)

    assert sent[-1]["body"].startswith(b"EXPORT FAILED")
    assert sent[-1]["more_body"]


async def test_nothing_leaves_unless_the_journal_records_it(export, rig):
    await asyncio.sleep(0)
    rig.connection.fail()

    with pytest.raises(Unavailable):
        await anext(export("csv"))


async def test_a_third_export_is_refused_until_a_caller_leaves(export):
    async def receive():
        await has_left.wait()
        return {"type": "http.disconnect"}

    async def send(_):
        is_sending.set()
        await asyncio.Event().wait()

    has_left, is_sending, first = asyncio.Event(), asyncio.Event(), export("csv")
    await anext(first)
    second = asyncio.create_task(Download(export("csv"), "decisions", "csv")({}, receive, send))
    await is_sending.wait()
    with pytest.raises(Refused, match="2 exports"):
        await anext(export("csv"))
    has_left.set()
    await second

    assert len([page async for page in export("csv")]) == 3
    await first.aclose()


async def test_a_workbook_may_not_fill_the_journals_disk(export, tmp_path, monkeypatch):
    monkeypatch.setattr(staging, "FREE_BYTES_MIN", 1 << 60)

    with pytest.raises(Refused, match="too large"):
        await anext(export("xlsx"))
    assert not list(tmp_path.glob("export-*"))
