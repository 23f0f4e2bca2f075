import asyncio
import time

import pytest

from audit import writer as writer_module
from audit.store import JournalDown
from tests.account import eventually
from tests.audit.rig import note


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """Only the tests of slowness should meet the time limit."""
    monkeypatch.setattr(writer_module, "WAIT_SECONDS_MAX", 30)


async def test_a_write_returns_only_once_its_record_is_stored(rig):
    rig.connection.flowing.clear()
    writing = asyncio.create_task(rig.writer().write(note(1)))
    done, _ = await asyncio.wait([writing], timeout=0.3)
    assert not done

    rig.connection.mend()
    await writing
    assert rig.verified_data() == [1]


async def test_writes_that_wait_together_share_one_insert(rig):
    writer = rig.writer()
    await asyncio.gather(*(writer.write(note(number)) for number in range(200)))

    assert rig.connection.inserts == 1
    assert rig.verified_data() == list(range(200))


async def test_a_write_is_not_acknowledged_by_the_insert_ahead_of_it(rig, monkeypatch):
    monkeypatch.setattr(writer_module, "BATCH_ROWS_MAX", 2)
    writer = rig.writer()
    rig.connection.fail(after=1)

    results = await asyncio.gather(*(writer.write(note(n)) for n in range(3)), return_exceptions=True)

    assert [type(result) for result in results] == [type(None), type(None), JournalDown]
    assert rig.verified_data() == [0, 1]


async def test_an_appended_record_is_stored_though_no_one_waits_for_it(rig):
    rig.writer().append(note(1))

    assert await eventually(rig.verified_data) == [1]


async def test_a_failed_insert_fails_its_writes_and_is_repeated_without_a_hole(rig):
    writer = rig.writer()
    rig.connection.fail()
    for number in (1, 2):
        with pytest.raises(JournalDown, match="it is down"):
            await writer.write(note(number))

    rig.connection.mend()
    await eventually(lambda: writer.problem is None)
    await writer.write(note(3))
    # The second was refused before it took a place in the chain.
    assert rig.verified_data() == [1, 3]


async def test_a_stalled_insert_fails_its_writes_within_three_seconds(rig, monkeypatch):
    monkeypatch.undo()
    writer = rig.writer()
    rig.connection.flowing.clear()
    started = time.monotonic()
    with pytest.raises(JournalDown, match="no acknowledgement"):
        await asyncio.wait_for(writer.write(note(1)), 10)
    assert time.monotonic() - started < 3

    rig.connection.mend()
    await eventually(lambda: writer.problem is None)
    assert rig.verified_data() == [1]


async def test_a_caller_who_gives_up_does_not_disturb_the_others(rig):
    writer = rig.writer()
    rig.connection.flowing.clear()
    leaving, staying = (asyncio.create_task(writer.write(note(number))) for number in (1, 2))
    await asyncio.sleep(0)
    leaving.cancel()
    rig.connection.mend()
    await staying

    assert rig.verified_data() == [1, 2]


async def test_a_held_writer_inserts_nothing_until_it_is_let_go(rig):
    writer = rig.writer()
    writer.hold("the wrong table")
    await writer.write_or_spool(note(1))
    await asyncio.sleep(0.4)
    assert (writer.problem, rig.stored()) == ("the wrong table", [])

    writer.hold(None)
    await eventually(lambda: writer.problem is None)
    assert rig.verified_data() == [1]


async def test_the_mark_names_only_a_stored_record(rig, monkeypatch):
    monkeypatch.setattr(writer_module, "BATCH_ROWS_MAX", 2)
    writer = rig.writer()
    await writer.write(note(1))
    rig.connection.fail(after=1)
    await asyncio.gather(*(writer.write_or_spool(note(number)) for number in (2, 3, 4)))
    assert await rig.reader.missing([writer.stored]) == []

    rig.connection.mend()
    await eventually(lambda: writer.problem is None)
    assert (writer.stored.seq, writer.stored.hash) == (4, rig.stored()[-1][1])
    forged = writer.stored._replace(hash="0" * 64)
    assert await rig.reader.missing([writer.stored, forged]) == [forged]


async def test_spooled_denials_outlive_a_crash(rig):
    crashing = rig.writer()
    await crashing.write(note(0))
    rig.connection.fail()
    for number in (1, 2, 3):
        await crashing.write_or_spool(note(number))
    await rig.crash()

    rig.connection.mend()
    await rig.writer("second").write(note(4))

    assert rig.verified_data() == [0, 1, 2, 3, 4]
    assert list(rig.spool.glob("*.jsonl")) == []


async def test_the_spool_is_kept_until_its_last_row_is_stored(rig, monkeypatch):
    monkeypatch.setattr(writer_module, "BATCH_ROWS_MAX", 3)
    crashing = rig.writer()
    rig.connection.fail()
    for number in range(4):
        await crashing.write_or_spool(note(number))
    rig.connection.mend()
    while rig.connection.inserts == 0:
        await asyncio.sleep(0)
    await rig.crash()

    await rig.writer("second").write(note(4))
    assert rig.verified_data() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("damage", [b'{"writer":"first","se', b"\0\0\0\0\n", b"\xff\n", b"{}\n"])
async def test_a_damaged_line_in_the_spool_does_not_block_the_journal(rig, damage):
    rig.connection.fail()
    await rig.writer().write_or_spool(note(1))
    await rig.crash()
    with (rig.spool / "first.jsonl").open("ab") as file:
        file.write(damage)

    rig.connection.mend()
    await rig.writer("second").write(note(2))
    assert (rig.verified_data(), len(rig.stored())) == ([1, 2], 2)


async def test_a_spool_that_cannot_be_written_loses_nothing_while_the_process_lives(rig):
    writer = rig.writer()
    rig.spool.rmdir()
    rig.connection.fail()
    for number in (1, 2):
        await writer.write_or_spool(note(number))

    rig.connection.mend()
    assert await eventually(rig.verified_data) == [1, 2]


@pytest.mark.parametrize("is_down", [True, False])
async def test_denials_past_the_bound_are_counted_exactly(rig, monkeypatch, is_down):
    monkeypatch.setattr(writer_module, "BACKLOG_BYTES_MAX", 2_000)
    writer = rig.writer()
    for _ in range(2):
        if is_down:
            rig.connection.fail()
        await asyncio.gather(*(writer.write_or_spool(note(number)) for number in range(50)))
        rig.connection.mend()
        await eventually(lambda: writer.problem is None)
        await writer.flush()

    kept = len(rig.verified_data())
    dropped = sum(data["denials_dropped"] for data in rig.verified_data("spool_overflow"))
    assert (kept + dropped, 0 < kept < 20) == (100, True)


async def test_over_half_of_an_overflows_count_outlives_a_crash(rig, monkeypatch):
    monkeypatch.setattr(writer_module, "BACKLOG_BYTES_MAX", 1)
    crashing = rig.writer()
    rig.connection.fail()
    for number in range(101):
        await crashing.write_or_spool(note(number))
    await rig.crash()

    rig.connection.mend()
    await rig.writer("second").flush()
    assert 50 < sum(data["denials_dropped"] for data in rig.verified_data("spool_overflow")) <= 100


async def test_a_writer_notes_each_link_before_it_leaves_the_process(rig):
    crashing = rig.writer()
    await crashing.write(note(1))
    rig.connection.fail()
    await crashing.write_or_spool(note(2))
    await crashing.write_or_spool(note(3))
    await rig.crash()

    (left,) = rig.writer("second").trail.earlier()
    assert (left.stored.seq, left.offered.seq) == (1, 3)
