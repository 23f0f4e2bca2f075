import errno
import os
import pwd
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import psutil
import pytest
import redis
import sqlalchemy

from gateway.errors import CannotStart
from gateway.services import launch, stores
from gateway.services.folder import DataFolder
from gateway.services.probes import answers
from gateway.services.programs import default_cache_dir, ensure_programs
from tests.freezing import freeze
from tests.services.stack import family_of, running, sql, survivors, until

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")


async def test_stores_serve_from_a_deep_odd_path_without_tcp_and_leave_nothing(tmp_path):
    async with running(tmp_path / ("deep " * 30) / "M&M's 100%, पहरा") as (folder, supervisor):
        family = family_of(supervisor.pids.values())
        opa_socket = Path(stores.opa_url(folder).removeprefix("unix://"))

        assert sql(stores.postgres_url(folder), "show server_encoding") == "UTF8"
        assert sql(stores.postgres_url(folder), "show fsync") == "on"
        with redis.Redis.from_url(stores.redis_url(folder), decode_responses=True) as client:
            assert client.config_get("save", "appendonly") == {"save": "", "appendonly": "no"}
        assert await answers(
            opa_socket, request=b"GET /v1/data HTTP/1.0\r\n\r\n", reply_start=b"HTTP/1.0 200"
        )()
        # In a container, root may not list the sockets of another user's process.
        assert sql(stores.postgres_url(folder), "show listen_addresses") == ""
        for name in ("redis", "opa"):
            assert psutil.Process(supervisor.pids[name]).net_connections("inet") == []

    assert survivors(family) == []
    assert not folder.sockets.exists()


async def test_frozen_stores_and_backends_are_stopped(data):
    async with running(data) as (_, supervisor):
        family = freeze(*supervisor.pids.values())

    assert survivors(family) == []


async def test_killed_stores_return_despite_frozen_orphaned_backends(data):
    async with running(data) as (folder, supervisor):
        sql(stores.postgres_url(folder), "create table kept as select 7 as value")
        before = supervisor.pids
        family = freeze(*before.values())

        for pid in before.values():
            os.kill(pid, signal.SIGKILL)
        await until(lambda: set(supervisor.pids.values()).isdisjoint(before.values()))
        await until(lambda: serves(stores.postgres_url(folder)))

        assert survivors(family) == []
        assert sql(stores.postgres_url(folder), "select value from kept") == 7


def serves(url):
    try:
        return sql(url, "select true")
    except sqlalchemy.exc.OperationalError:
        return False


@pytest.mark.skipif(not shutil.which("setpriv"), reason="needs setpriv")
async def test_stores_die_with_a_killed_gateway(gateway):
    parent, report = gateway

    parent.kill()

    await until(lambda: not survivors(report["family"]))


@pytest.mark.parametrize("frozen", [False, True], ids=["running", "frozen"])
async def test_a_start_straight_after_a_kill_ends_the_leftovers_and_keeps_the_data(gateway, data, frozen):
    parent, report = gateway
    sql(report["url"], "create table kept as select 7 as value")
    if frozen:
        freeze(*report["pids"].values())

    parent.kill()
    async with running(data) as (folder, _):
        assert sql(stores.postgres_url(folder), "select value from kept") == 7
        assert survivors(report["family"]) == []
        assert not Path(report["sockets"]).exists()


async def test_a_copy_of_a_running_folder_leaves_the_original_running(gateway, data, tmp_path):
    _, report = gateway

    async with running(shutil.copytree(data, tmp_path / "copy"), [stores.postgres]):
        assert survivors(report["family"][:3]) == report["family"][:3]


@pytest.mark.parametrize("zombie", [False, True], ids=["reused", "zombie"])
async def test_a_stale_postmaster_pid_does_not_block_the_start(data, zombie):
    # PostgreSQL itself sees through a pid that belongs to another user.
    holder = subprocess.Popen(["sleep", "60"], user="daemon" if os.geteuid() == 0 else None)
    created = int(psutil.Process(holder.pid).create_time())
    (data / "postgres" / "postmaster.pid").write_text(f"{holder.pid}\n{data / 'postgres'}\n{created}\n")
    if zombie:
        holder.kill()

    try:
        async with running(data, [stores.postgres]):
            assert zombie or holder.poll() is None
    finally:
        holder.kill()
        holder.wait(10)


async def test_an_interrupted_initdb_is_begun_again(tmp_path):
    class Interrupted(Exception):
        pass

    async def half_an_initdb(argv):
        (Path(argv[1].removeprefix("--pgdata=")) / "PG_VERSION").write_text("18\n")
        raise Interrupted

    with DataFolder(tmp_path) as folder, pytest.raises(Interrupted):
        await stores.postgres(ensure_programs(default_cache_dir()), folder).set_up(half_an_initdb)

    async with running(tmp_path, [stores.postgres]) as (folder, _):
        assert serves(stores.postgres_url(folder))


async def test_a_failed_statement_leaves_its_values_out_of_the_log(data):
    async with running(data, [stores.postgres]) as (folder, _):
        url = stores.postgres_url(folder)
        sql(url, "create table keys (value text primary key)")
        with pytest.raises(sqlalchemy.exc.IntegrityError):
            sql(url, "insert into keys values (:value), (:value)", value="top-secret")

    assert "top-secret" not in (folder.logs / "postgres.log").read_text()


def can_connect(user, path):
    """Connects as `user`, from a forked child because that user may be unable to run this interpreter."""
    account = pwd.getpwnam(user)
    pid = os.fork()
    if pid == 0:
        code = 2
        try:
            signal.alarm(5)
            os.setgroups([])
            os.setgid(account.pw_gid)
            os.setuid(account.pw_uid)
            code = socket.socket(socket.AF_UNIX).connect_ex(str(path))
        finally:
            os._exit(code)
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert code in (0, errno.EACCES)
    return code == 0


@as_root
async def test_no_other_user_can_connect_to_a_store(data):
    async with running(data) as (folder, supervisor):
        postgres_user = psutil.Process(supervisor.pids["postgres"]).username()
        sockets = [path for path in folder.sockets.iterdir() if path.is_socket()]

        assert [can_connect("root", path) for path in sockets] == [True] * 3
        assert postgres_user != "root"
        assert [
            (user, path) for user in ("nobody", postgres_user) for path in sockets if can_connect(user, path)
        ] == []


@as_root
def test_root_without_a_way_to_switch_user_is_told_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))

    with pytest.raises(CannotStart, match="ordinary user"):
        launch.stand_in_for_root(tmp_path)
