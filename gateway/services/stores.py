"""The private PostgreSQL, Redis and OPA, each reachable only through a Unix socket in a closed folder."""

import signal
from pathlib import Path

from gateway.errors import CannotStart
from gateway.services.cluster import PORT, ROLE, Cluster
from gateway.services.folder import DataFolder
from gateway.services.launch import stand_in_for_root
from gateway.services.probes import answers
from gateway.services.service import Service

POSTGRES_SETTINGS = {
    "listen_addresses": "",
    "port": str(PORT),
    "unix_socket_permissions": "0700",
    # The default keeps segments in /dev/shm, outside the closed folder, where a crash strands them.
    "dynamic_shared_memory_type": "mmap",
    "fsync": "on",
    "synchronous_commit": "on",
    "timezone": "UTC",
    # The tables are small, and every background process counts against the memory budget.
    "shared_buffers": "8MB",
    "max_connections": "40",
    "io_method": "sync",
    "jit": "off",
    "max_parallel_workers_per_gather": "0",
    "max_logical_replication_workers": "0",
    "autovacuum_max_workers": "1",
    "max_wal_size": "256MB",
    # Statements, their parameters and an error's detail can all hold client data.
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_parameter_max_length": "0",
    "log_parameter_max_length_on_error": "0",
    "log_checkpoints": "off",
}


def postgres(bin_dir: Path, folder: DataFolder) -> Service:
    user = stand_in_for_root(folder.path)
    cluster = Cluster(bin_dir, folder, user)
    settings = POSTGRES_SETTINGS | {
        "unix_socket_directories": str(folder.sockets),
        "cluster_name": folder.identity,
    }
    options = [f"--{name}={value}" for name, value in settings.items()]
    return Service(
        name="postgres",
        argv=(str(bin_dir / "postgres"), "-D", str(cluster.path), *options),
        is_ready=cluster.is_ready,
        # SIGINT is the fast shutdown. SIGTERM would wait for every client to leave.
        stop_signal=signal.SIGINT,
        orphan_signal=signal.SIGINT,
        environment={"LC_ALL": "C", "TZ": "UTC"},
        user=user,
        set_up=cluster.create_if_absent,
        clear_remains=cluster.clear_remains,
    )


def postgres_url(folder: DataFolder) -> str:
    # The port is spelled out so that a PGPORT in the environment cannot redirect the client.
    return f"postgresql+psycopg://{ROLE}@/postgres?host={folder.sockets}&port={PORT}"


def journal_url(folder: DataFolder) -> str:
    return f"chdb://{folder.path / 'journal'}"


def check_journal_address(url: str | None, data_dir: Path) -> None:
    if url and not url.startswith(("http://", "https://")):
        raise CannotStart("PEHRA_CLICKHOUSE_URL should look like https://user:password@host:8443/database.")
    # It reads these as a pattern of file names, and acknowledges an insert from a pattern that matches none.
    if not url and set("*?{") & set(str(data_dir.expanduser().resolve())):
        raise CannotStart(
            "Embedded ClickHouse cannot use a folder with *, ? or { in its path. Choose another --data-dir."
        )


def redis(bin_dir: Path, folder: DataFolder) -> Service:
    settings = {
        "port": "0",
        "unixsocket": str(_redis_socket(folder)),
        "unixsocketperm": "600",
        # Everything in Redis is rebuilt after a restart. An old snapshot would pass for the present.
        "save": "",
        "appendonly": "no",
        "dir": str(folder.tmp),
        "maxmemory-policy": "noeviction",
        # An idempotency key and a short book then take one allocation each, and not a hash table.
        "hash-max-listpack-value": "1024",
        "hash-max-listpack-entries": "64",
    }
    options = [word for name, value in settings.items() for word in (f"--{name}", value)]
    return Service(
        name="redis",
        argv=(str(bin_dir / "redis-server"), *options),
        is_ready=answers(_redis_socket(folder), request=b"PING\r\n", reply_start=b"+PONG"),
        # Redis refuses to start under a locale that is not installed.
        environment={"LC_ALL": "C"},
        clear_remains=lambda: (folder.tmp / "dump.rdb").unlink(missing_ok=True),
    )


def redis_url(folder: DataFolder) -> str:
    return f"unix://{_redis_socket(folder)}"


def opa(bin_dir: Path, folder: DataFolder) -> Service:
    """An OPA that holds no policy. The gateway uploads its own, also after each restart."""
    return Service(
        name="opa",
        argv=(
            str(bin_dir / "opa"),
            "run",
            "--server",
            f"--addr={opa_url(folder)}",
            "--unix-socket-perm=600",
            "--skip-version-check",
            "--log-level=error",
            "--shutdown-grace-period=1",
        ),
        is_ready=answers(
            _opa_socket(folder), request=b"GET /health HTTP/1.0\r\n\r\n", reply_start=b"HTTP/1.0 200"
        ),
    )


def opa_url(folder: DataFolder) -> str:
    return f"unix://{_opa_socket(folder)}"


def _redis_socket(folder: DataFolder) -> Path:
    return folder.sockets / "redis.sock"


def _opa_socket(folder: DataFolder) -> Path:
    return folder.sockets / "opa.sock"
