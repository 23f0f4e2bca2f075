"""An old backup of a real install, restored to a PostgreSQL and a Redis that the firm runs."""

import asyncio

import msgspec
import psycopg
from redis import Redis

from gateway.backup.database_copy import known_revisions, transaction
from gateway.backup.freeze import Freeze
from gateway.backup.manifest import Manifest
from gateway.proof import shelf
from gateway.services import stores
from gateway.services.folder import DataFolder
from gateway.services.programs import default_cache_dir, ensure_programs
from gateway.services.supervisor import Supervisor
from tests.backup.commands import restore
from tests.backup.samples import AT, KEYS, SECRET, journal_rows, packed, parts_of

MARKER = "pehra:install1:generation"
PARTS = parts_of(journal_rows(2))


async def test_it_is_migrated_all_or_nothing_and_cannot_reach_the_broker_or_the_old_state(tmp_path):
    def attempt(parts, name):
        (tmp_path / "backup").write_bytes(packed(parts))
        return restore(
            tmp_path / "backup", "--identity", tmp_path / "key", "--data-dir", tmp_path / name, **urls
        )

    def query(statement):
        with psycopg.connect(urls["postgres_url"].replace("+psycopg", "")) as database:
            return database.execute(statement).fetchall()

    (tmp_path / "key").write_text(KEYS.secret)
    programs = ensure_programs(default_cache_dir())
    with DataFolder(tmp_path / "servers") as folder:
        async with Supervisor(folder) as servers:
            await asyncio.gather(
                *(servers.start(each(programs, folder)) for each in (stores.postgres, stores.redis))
            )
            urls = {"postgres_url": stores.postgres_url(folder), "redis_url": stores.redis_url(folder)}

            failed = attempt(PARTS | {"database/clients/1": b"not an ID!\tactive\t{}\n"}, "first")
            assert "Cannot restore to postgres" in failed.stderr
            assert list((tmp_path / "first").iterdir()) == []
            assert query("SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == []

            with Redis.from_url(urls["redis_url"]) as redis:
                redis.hset(MARKER, "number", 1)
                assert "marked expired" in attempt(PARTS, "first").stdout
                assert not redis.exists(MARKER)
            assert (tmp_path / "first/secret.key").read_text() == SECRET
            assert query("SELECT version_num FROM alembic_version") == [(known_revisions()[0],)]
            assert query("SELECT id, single_user FROM install") == [("install1", False)]
            assert query("SELECT expires_ms = lacks_to_ms FROM broker_logins, restores") == [(True,)]
            assert query("SELECT count(*) FROM pg_trigger WHERE tgenabled = 'D'") == [(0,)]

            assert "database already has tables" in attempt(PARTS, "second").stderr
            assert query("SELECT kill->>'scope', kill->>'mode', lifted FROM kills") == [
                ("global", "freeze", False)
            ]

            with transaction(urls["postgres_url"]) as database:
                for writer in ("w1", "idle"):
                    shelf.enrol(database, writer, AT)
                manifest = msgspec.json.decode(PARTS["manifest.json"], type=Manifest)
                Freeze(manifest, "0", AT, keep_broker_logins=True).store(database)
            assert query("SELECT ends FROM checkpoint_writers ORDER BY ends") == [(0,), (2,), (3,), (3,)]
