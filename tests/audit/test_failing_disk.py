"""Embedded ClickHouse reports success although a write failed. A limit on file size makes its writes fail."""

import os
import resource
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from clickhouse_connect.driver.exceptions import DatabaseError

from audit.store import TABLE, JournalDown
from tests.account import eventually
from tests.audit.rig import note


@contextmanager
def files_limited_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def is_whole(rig):
    with suppress(DatabaseError):
        return (
            rig.clickhouse.command(f"CHECK TABLE {TABLE} SETTINGS check_query_single_value_result = 1") == 1
        )


# From a part that cannot be read at all to one that reads well until the next start.
@pytest.mark.parametrize("share", [0.15, 0.95])
async def test_an_insert_that_the_disk_cut_short_is_not_acknowledged(rig, share):
    writer = rig.writer()
    await writer.write(note(1))
    part = Path(rig.clickhouse.command(f"SELECT path FROM system.parts WHERE table = '{TABLE}' AND active"))
    with files_limited_to(int(share * max(file.stat().st_size for file in part.iterdir()))):
        with pytest.raises(JournalDown, match="disk"):
            await writer.write(note(2))
        await eventually(lambda: "still" in writer.problem)

    await eventually(lambda: writer.problem is None)
    assert is_whole(rig)
    assert rig.verified_data() == [1, 2]


async def test_a_merge_that_the_disk_cut_short_loses_no_record(rig):
    writer, noise = rig.writer(), [os.urandom(20_000).hex() for _ in range(4)]
    for text in noise:
        await writer.write(note(text))
    with files_limited_to(50_000):
        rig.clickhouse.command(f"OPTIMIZE TABLE {TABLE} FINAL")
        assert not is_whole(rig)
        # With no insert to prompt it, and for longer than ClickHouse keeps the parts that it merged.
        outdated = f"SELECT count() FROM system.parts WHERE table = '{TABLE}' AND NOT active"
        await eventually(lambda: rig.clickhouse.command(outdated) == 0, 60)

    await eventually(lambda: is_whole(rig))
    await writer.write(note(5))
    assert rig.verified_data() == [*noise, 5]
