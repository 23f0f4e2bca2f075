"""PostgreSQL's files under the data folder: creating them, and clearing up after a crash."""

import os
import pwd
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

from gateway.errors import CannotStart
from gateway.services import processes
from gateway.services.folder import DataFolder
from gateway.services.probes import accepts_connections
from gateway.services.service import RunToEnd

ROLE = "pehra"
# Only names the socket file. Nothing listens on TCP.
PORT = 5432

# Line numbers in postmaster.pid.
PID_LINE, FOLDER_LINE, STARTED_LINE, STATUS_LINE = 0, 1, 2, 7


class Cluster:
    def __init__(self, bin_dir: Path, folder: DataFolder, user: str | None) -> None:
        self.path = folder.path / "postgres"
        self._bin_dir = bin_dir
        self._folder = folder
        self._account = pwd.getpwnam(user) if user else None
        self._pid_file = self.path / "postmaster.pid"
        self._socket = folder.sockets / f".s.PGSQL.{PORT}"

    async def create_if_absent(self, run_to_end: RunToEnd) -> None:
        if self.path.exists():
            self._restore_ownership()
            return
        # Built aside and moved in whole, so that an interrupted initdb is never taken for a database.
        draft = Path(tempfile.mkdtemp(prefix="initdb-", dir=self._folder.tmp))
        if self._account:
            os.chown(draft, self._account.pw_uid, self._account.pw_gid)
        await run_to_end(
            [
                str(self._bin_dir / "initdb"),
                f"--pgdata={draft}",
                f"--username={ROLE}",
                "--encoding=UTF8",
                "--locale=C",
                "--locale-provider=builtin",
                "--builtin-locale=C.UTF-8",
                # Reaching the socket is the credential: its folder is closed to every other user.
                "--auth-local=trust",
                "--auth-host=reject",
                "--set=dynamic_shared_memory_type=mmap",
                "--no-instructions",
            ]
        )
        self._folder.move_in(draft, self.path.name)

    async def is_ready(self) -> bool:
        # The socket opens before crash recovery ends. This line is what pg_ctl waits for.
        status = self._pid_file_lines()[STATUS_LINE:]
        return status[:1] == ["ready"] and await accepts_connections(self._socket)()

    def clear_remains(self) -> None:
        processes.kill_and_wait([process for process in psutil.process_iter() if self._is_stray(process)])
        if pid := self._live_postmaster():
            raise CannotStart(
                f"A PostgreSQL server that Pehra did not start (pid {pid}) is using {self.path}. "
                "Stop it, and start again."
            )
        # PostgreSQL would refuse to start if the pid in either lock file were a zombie, or reused.
        for stale in (self._pid_file, Path(f"{self._socket}.lock"), self._socket):
            stale.unlink(missing_ok=True)

    def _is_stray(self, process: psutil.Process) -> bool:
        # Backends start their own sessions and outlive a killed postmaster, but carry the cluster's name.
        name = self._folder.identity
        uid = self._account.pw_uid if self._account else os.geteuid()
        try:
            if process.name() != "postgres" or process.uids().real != uid:
                return False
            return not {f"{name}:", f"--cluster_name={name}"}.isdisjoint(" ".join(process.cmdline()).split())
        except psutil.Error:
            return False

    def _live_postmaster(self) -> int | None:
        lines = self._pid_file_lines()
        with suppress(IndexError, ValueError, psutil.Error):
            # A single-user server writes its pid negated.
            process = psutil.Process(abs(int(lines[PID_LINE])))
            wrote_the_file = abs(process.create_time() - int(lines[STARTED_LINE])) < 5
            is_postgres = process.name() == "postgres" and processes.is_alive(process)
            if is_postgres and wrote_the_file and Path(lines[FOLDER_LINE]).resolve() == self.path:
                return process.pid
        return None

    def _pid_file_lines(self) -> list[str]:
        try:
            return [line.strip() for line in os.fsdecode(self._pid_file.read_bytes()).splitlines()]
        except FileNotFoundError:
            return []

    def _restore_ownership(self) -> None:
        # A data folder that root copied or restored is root's throughout, which PostgreSQL refuses.
        if self._account and self.path.stat().st_uid != self._account.pw_uid:
            for entry in (*self.path.rglob("*"), self.path):
                os.chown(entry, self._account.pw_uid, self._account.pw_gid, follow_symlinks=False)
