import asyncio
from contextlib import suppress

from gateway.background import Background


async def test_stopping_ends_a_task_that_swallows_a_cancel():
    async def stubborn():
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()
        await asyncio.Event().wait()

    background = Background()
    task = background.spawn(stubborn())
    await asyncio.sleep(0)

    await asyncio.wait([asyncio.create_task(background.stop())], timeout=5)

    assert task.cancelled()
