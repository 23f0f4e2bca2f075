import asyncio

import hiredis
import pytest

from gateway.errors import Unavailable
from gateway.live.link import Link


async def test_a_script_whose_reply_is_lost_is_not_sent_again():
    scripts = []

    async def hang_up_on_scripts(reader, writer):
        commands = hiredis.Reader()
        while data := await reader.read(4_096):
            commands.feed(data)
            while command := commands.gets():
                if command[0] == b"EVAL":
                    scripts.append(command)
                    writer.close()
                    return
                writer.write(b"+OK\r\n")
        writer.close()

    async with await asyncio.start_server(hang_up_on_scripts, "127.0.0.1", 0) as server:
        link = Link(f"redis://127.0.0.1:{server.sockets[0].getsockname()[1]}?retry_on_timeout=true")
        running = asyncio.create_task(link.run())
        with pytest.raises(Unavailable):
            await link.call(("EVAL", "return 1", 0))
        assert await link.probe(("PING",)) == b"OK"
        running.cancel()
        await asyncio.wait([running])

    assert len(scripts) == 1
