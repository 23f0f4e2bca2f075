"""`python -m tests.stored.remake FOLDER` stores a backup and an export in today's formats, for tests to open.

Run it once for each release that changes a format or adds a migration. Leave a released folder as it is.
"""

import asyncio
import gzip
import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from brokers.http import open_session
from gateway.drill.scratch import ScratchGateway
from tests.rules.desk import Desk
from tests.stored import story


async def remake(out):
    out.mkdir(exist_ok=True)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        async with open_session(30) as http, ScratchGateway(folder, {"reconcile_seconds": 0.5}) as gateway:
            await story.play(gateway, http)
            desk = Desk(gateway, http, folder)
            # A restore's freeze changes these two.
            said = {
                path: answer
                for path, answer in (await story.answers(desk.calls)).items()
                if path != "/v1/kill-switches" and answer.get("state") != "working"
            }
            recipient = desk.pehra("backup-key", "--out", folder / "backup.key").strip()
            desk.pehra("backup", "--out", folder / "backup.age", "--recipient", recipient, who="admin")
            desk.pehra("audit", "export", "--out", folder / "export.jsonl")
            (out / "public.key").write_text(desk.pehra("audit", "public-key"))
        for name in ("backup.key", "backup.age"):
            (out / name).write_bytes((folder / name).read_bytes())
        (out / "export.jsonl.gz").write_bytes(gzip.compress((folder / "export.jsonl").read_bytes(), mtime=0))
        (out / "answers.json.gz").write_bytes(gzip.compress(json.dumps(said).encode(), mtime=0))


if __name__ == "__main__":
    asyncio.run(remake(Path(sys.argv[1])))
