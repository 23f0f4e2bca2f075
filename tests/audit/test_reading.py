from datetime import timedelta
from json import loads

import pytest

from audit.query import Filter
from audit.store import TABLE
from tests.account import eventually
from tests.audit.rig import note, now

NOTES = Filter(["note"])
AWKWARD = ["'", "\\", "\\'", "' OR 1=1 --", '"', "\\N", "a\tb\r\nc", "\0", "%", "{code:String}", "₹\u2028😀"]


async def paged(reader, wanted, size, **order):
    found, after = [], None
    while True:
        bodies, after = await reader.page(wanted, size, after, **order)
        found += [loads(body)["data"] for body in bodies]
        if after is None:
            return found


async def store(writer, entries):
    for entry in entries:
        writer.append(entry)
    await eventually(lambda: writer.stored and writer.stored.seq == len(entries) and not writer.problem)


@pytest.mark.parametrize("size", [1, 2, 3, 100])
async def test_a_retried_insert_is_read_once_wherever_a_page_ends(rig, size):
    rig.connection.acknowledgements_to_lose = 1
    await store(rig.writer(), [note(number) for number in range(5)])

    assert len(rig.stored()) == 10
    assert await paged(rig.reader, NOTES, size) == [4, 3, 2, 1, 0]
    assert await paged(rig.reader, NOTES, size, newest_first=False) == [0, 1, 2, 3, 4]


async def test_records_of_one_instant_are_paged_without_gap_or_repeat(rig):
    instant = now().replace(microsecond=0)
    for name in "ab":
        await store(rig.writer(name), [note(f"{name}{number}", instant) for number in range(3)])

    assert await paged(rig.reader, NOTES, 2, newest_first=False) == ["a0", "a1", "a2", "b0", "b1", "b2"]


async def test_a_span_takes_in_its_start_and_leaves_out_its_end(rig):
    start = now()
    instants = [start + timedelta(microseconds=step) for step in range(4)]
    await store(rig.writer(), [note(number, instant) for number, instant in enumerate(instants)])

    assert await paged(rig.reader, Filter(["note"], since=instants[1], before=instants[3]), 9) == [2, 1]


async def test_awkward_text_is_stored_and_matched_as_text(rig):
    await store(rig.writer(), [note(text, symbol=text, codes=[text], refs=[text]) for text in AWKWARD])

    assert rig.verified_data() == AWKWARD
    for text in AWKWARD:
        assert await paged(rig.reader, Filter(["note"], symbol=text), 99) == [text]
        assert await paged(rig.reader, Filter(["note"], code=text), 99) == [text]
        assert await paged(rig.reader, Filter(None, refs=[text]), 99) == [text]


async def test_a_list_matches_any_of_its_values_and_an_empty_one_nothing(rig):
    entries = [note(name, order_id=name, decision_id=name, refs=["shared", name]) for name in "abc"]
    await store(rig.writer(), entries)

    for part in ("refs", "order_ids", "decision_ids"):
        assert await paged(rig.reader, Filter(None, **{part: ["a", "c", "z"]}), 9) == ["c", "a"]
        assert await paged(rig.reader, Filter(None, **{part: []}), 9) == []


@pytest.mark.parametrize(
    "setting",
    [
        "fsync_after_insert = 1",
        "fsync_part_directory = 1",
        "min_rows_to_fsync_after_merge = 1",
        "non_replicated_deduplication_window = 0",
    ],
)
async def test_the_table_syncs_every_part_and_drops_no_repeat(rig, setting):
    engine = rig.clickhouse.query(f"SELECT engine_full FROM system.tables WHERE name = '{TABLE}'")

    assert setting in engine.first_row[0].partition(" SETTINGS ")[2].split(", ")


async def test_the_writer_never_inserts_asynchronously(rig):
    assert await rig.connection.lines("on", "SELECT toUInt8(getSetting('async_insert')) AS `on`") == [b"0"]
