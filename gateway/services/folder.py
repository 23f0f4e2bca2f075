"""The data folder: private to one user, and held by one gateway at a time."""

import fcntl
import os
import shutil
import stat
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

import platformdirs

from gateway.errors import CannotStart

LOCK_NAME = "pehra.lock"
# A killed gateway keeps its lock until the kernel has freed its memory.
LOCK_TIMEOUT_S = 2.0
# Not TMPDIR, which can itself be too long for a socket's 107-byte path.
SOCKETS_PARENT = Path("/tmp")  # noqa: S108
SOCKETS_RECORD_NAME = "sockets.path"
UNFINISHED_RESTORE_NAME = "restore.unfinished"


def default_data_dir(*, demo: bool = False) -> Path:
    """A demo has its own, since the two kinds of data cannot share one."""
    return platformdirs.user_data_path("pehra-demo" if demo else "pehra")


class DataFolder:
    """Enter it to create, close off and lock the folder. `sockets` and `identity` exist from then on."""

    sockets: Path
    # Survives a rename but not a copy, so a copy never claims the processes or sockets of its original.
    identity: str

    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        self.logs = self.path / "logs"
        self.tmp = self.path / "tmp"
        self._held = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as held:
            try:
                self._make_private()
                self._lock(held)
                if (self.path / UNFINISHED_RESTORE_NAME).exists():
                    raise CannotStart(
                        f"A restore into {self.path} did not finish. Remove it, and restore again."
                    )
                self.logs.mkdir(mode=0o700, exist_ok=True)
                shutil.rmtree(self.tmp, ignore_errors=True)
                self.tmp.mkdir(mode=0o700, exist_ok=True)
                self._replace_sockets(held)
            except OSError as error:
                raise self._refusal(str(error)) from error
            self._held = held.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def write_private(self, name: str, text: str) -> None:
        """Replace a file with mode 600. A reader, or a start after a power cut, sees the old or the new."""
        descriptor, draft = tempfile.mkstemp(dir=self.tmp)
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(descriptor)
        self.move_in(Path(draft), name)

    def move_in(self, draft: Path, name: str) -> None:
        """Durably give something finished under `tmp` its lasting name."""
        target = draft.replace(self.path / name)
        descriptor = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

    def _make_private(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = self.path.stat()
        if status.st_mode & stat.S_ISVTX or self.path == Path(os.environ.get("HOME", "/")).resolve():
            raise self._refusal("it is a shared or home folder")
        if not _is_ours(self.path):
            raise self._refusal(f"it belongs to another user (uid {status.st_uid})")
        if not _is_ours(self.path / LOCK_NAME):
            self._refuse_foreign_content()
        self.path.chmod(0o700)
        self.identity = f"pehra-{status.st_dev:x}-{status.st_ino:x}"

    def _refuse_foreign_content(self) -> None:
        # The user's own plain files, such as redirected output, come to no harm. A folder named `tmp` would.
        for entry in sorted(self.path.iterdir()):
            is_own_file = stat.S_ISREG(entry.lstat().st_mode) and _is_ours(entry)
            if not is_own_file and entry.name != "lost+found":
                raise self._refusal(f"it is not a Pehra data folder and already holds {entry.name!r}")

    def _lock(self, held: ExitStack) -> None:
        descriptor = os.open(self.path / LOCK_NAME, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        held.callback(os.close, descriptor)
        deadline = time.monotonic() + LOCK_TIMEOUT_S
        while not _try_lock(descriptor):
            if time.monotonic() > deadline:
                holder = os.pread(descriptor, 32, 0).decode(errors="replace").strip() or "unknown"
                raise CannotStart(
                    f"The data folder {self.path} is in use by another gateway (pid {holder}). "
                    "Stop that one, or choose another folder with --data-dir."
                )
            time.sleep(0.02)
        os.ftruncate(descriptor, 0)
        os.write(descriptor, f"{os.getpid()}\n".encode())

    def _replace_sockets(self, held: ExitStack) -> None:
        prefix = f"{self.identity}-"
        with suppress(FileNotFoundError, ValueError):
            old = Path((self.path / SOCKETS_RECORD_NAME).read_text(encoding="utf-8"))
            if old.parent == SOCKETS_PARENT and old.name.startswith(prefix) and _is_ours(old):
                shutil.rmtree(old, ignore_errors=True)
        self.sockets = Path(tempfile.mkdtemp(prefix=prefix, dir=SOCKETS_PARENT))
        held.callback(shutil.rmtree, self.sockets, ignore_errors=True)
        self.write_private(SOCKETS_RECORD_NAME, str(self.sockets))

    def _refusal(self, reason: str) -> CannotStart:
        return CannotStart(
            f"Cannot use {self.path} as the data folder: {reason}. "
            "Choose a new or empty folder of your own with --data-dir."
        )


def _is_ours(path: Path) -> bool:
    try:
        return path.lstat().st_uid == os.geteuid()
    except FileNotFoundError:
        return False


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
