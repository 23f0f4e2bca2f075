import asyncio
from types import SimpleNamespace

import pytest

from gateway.api import reading_pace
from gateway.api.reading_pace import ReadingPace
from gateway.directory.people import Caller
from gateway.pipeline.allowance import DENIAL_PAUSE_SECONDS, DENIALS_AT_ONCE, DenialBrake
from gateway.refusals import Refused

NOISY, QUIET, RISK = Caller("noisy", "agent", "A"), Caller("quiet", "agent", "B"), Caller("risk1", "risk")
READ_SECONDS = 0.01


def test_a_flood_of_denials_is_answered_late_for_that_key_alone_and_only_while_it_lasts():
    clock = SimpleNamespace(now=1.0)
    brake = DenialBrake(lambda: clock.now)
    pauses = [brake.pause_for(NOISY) for _ in range(10 * DENIALS_AT_ONCE)]

    assert (set(pauses[:DENIALS_AT_ONCE]), set(pauses[DENIALS_AT_ONCE + 2 :])) == (
        {0},
        {DENIAL_PAUSE_SECONDS},
    )
    assert not any(brake.pause_for(caller) for caller in [QUIET, *[RISK] * 2 * DENIALS_AT_ONCE])
    clock.now += 1
    assert brake.pause_for(NOISY) == 0


class Reader:
    """Its clock moves only by the waits."""

    Lock, timeout = asyncio.Lock, staticmethod(asyncio.timeout)

    def __init__(self, monkeypatch):
        self.now, self.used, self.waits, self.crowd = 1.0, 0.0, [], SimpleNamespace(entered_at=1e9)
        monkeypatch.setattr(reading_pace, "asyncio", self)
        self.pace = ReadingPace(self.crowd, lambda: self.now, lambda: self.used)

    async def sleep(self, seconds):
        self.waits.append(seconds)
        await asyncio.sleep(0)
        self.now += seconds

    async def read(self):
        await asyncio.sleep(0)
        self.used += READ_SECONDS
        return "read"

    async def reads(self, caller, count):
        return [await self.pace.serve(caller, self.read) for _ in range(count)]


@pytest.fixture
def reader(monkeypatch):
    return Reader(monkeypatch)


async def test_a_keys_reads_get_its_share_of_the_processor_and_delay_no_other_key(reader):
    await reader.reads(NOISY, 300)
    reader.waits.clear()

    assert reader.used / reader.now == pytest.approx(reading_pace.PROCESSOR_SHARE, rel=0.1)
    assert (await reader.reads(QUIET, 1), reader.waits) == (["read"], [])


async def test_a_read_that_waits_too_long_is_refused(reader, monkeypatch):
    monkeypatch.setattr(reading_pace, "WAIT_SECONDS_MAX", 0)

    with pytest.raises(Refused, match="more reads waiting"):
        await reader.reads(NOISY, 300)


async def test_staff_are_never_slowed_nor_is_anyone_while_no_orders_flow(reader):
    await reader.reads(RISK, 100)
    reader.crowd.entered_at = -60
    await reader.reads(NOISY, 100)

    assert reader.waits == []


async def test_a_read_is_not_charged_for_others_work_and_can_be_cancelled(reader):
    for _ in range(100):
        waiting = asyncio.create_task(reader.pace.serve(QUIET, asyncio.Event().wait))
        await asyncio.sleep(0)
        reader.used += 1
        waiting.cancel()
        with pytest.raises(asyncio.CancelledError):
            await waiting

    assert reader.waits == []
