import asyncio

from tests.audit.rig import note


async def test_a_denial_that_is_answered_late_is_still_stored_first(rig):
    rig.connection.flowing.clear()
    writing = asyncio.create_task(rig.writer().write_or_spool(note(1), 0.001))
    done, _ = await asyncio.wait([writing], timeout=0.05)
    rig.connection.flowing.set()
    await writing

    assert (done, rig.verified_data()) == (set(), [1])
