"""What the first release stored while it played `story.play`. These files are never made again."""

import gzip
import json
import subprocess
import sys
from pathlib import Path

import psycopg

from gateway.directory.vault import KEY_FILE
from gateway.services import stores
from gateway.services.folder import DataFolder
from gateway.services.programs import default_cache_dir, ensure_programs
from gateway.services.supervisor import Supervisor

FILES = Path(__file__).with_name("released")

_FILL_JOURNAL = """
import sys, chdb
journal = chdb.connect(sys.argv[1])
journal.query(sys.argv[2])
journal.query(f"INSERT INTO pehra_journal FROM INFILE '{sys.argv[3]}' FORMAT JSONEachRow")
"""


def content_of(name):
    return gzip.decompress((FILES / f"{name}.gz").read_bytes()).decode()


def rows():
    return [json.loads(line) for line in content_of("journal.jsonl").split("\n")[:-1]]


def said():
    """`tokens` by name, and `answers` by path, as that release gave them."""
    return json.loads(content_of("answers.json"))


async def lay_out(data_dir):
    """Makes the data folder that the release left, with none of today's schema."""
    with DataFolder(data_dir) as folder:
        folder.write_private(KEY_FILE, (FILES / KEY_FILE).read_text())
        (folder.path / "broker").mkdir()
        folder.write_private("broker/log.jsonl", content_of("broker.jsonl"))
        given = folder.path / "journal", (FILES / "journal.sql").read_text(), FILES / "journal.jsonl.gz"
        subprocess.run([sys.executable, "-c", _FILL_JOURNAL, *given], check=True)
        async with Supervisor(folder) as supervisor:
            await supervisor.start(stores.postgres(ensure_programs(default_cache_dir()), folder))
            with psycopg.connect(stores.postgres_url(folder).replace("+psycopg", "")) as database:
                database.execute(content_of("database.sql"))
