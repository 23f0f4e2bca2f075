"""Turns named parts into an encrypted, compressed tar stream, a part at a time."""

import gzip
import io
import os
import tarfile
import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pyrage

from gateway.backup.locks import recipient_of

# Past this, gzip costs much more and gains little.
COMPRESSION_LEVEL = 3


class Packer:
    """Its methods block. Each returns the encrypted bytes that are ready, so nothing piles up."""

    def __init__(self, recipients: Sequence[str], written_at: float) -> None:
        keys = list(map(recipient_of, recipients))
        self._written_at = int(written_at)
        self._ready: deque[bytes] = deque()
        # A cancelled caller leaves its last call running.
        self._turn = threading.Lock()
        # The library only pulls from a file, so it gets a pipe and a thread.
        read_end, write_end = os.pipe()
        self._pipe = os.fdopen(write_end, "wb")
        self._gzip = gzip.GzipFile("", "wb", COMPRESSION_LEVEL, self._pipe, self._written_at)
        thread = ThreadPoolExecutor(1, "backup")
        self._encrypting = thread.submit(self._encrypt, read_end, keys)
        thread.shutdown(wait=False)

    def add(self, name: str, content: bytes) -> bytes:
        member = tarfile.TarInfo(name)
        member.size, member.mode, member.mtime = len(content), 0o600, self._written_at
        with self._turn:
            for piece in (member.tobuf(), content, bytes(-len(content) % tarfile.BLOCKSIZE)):
                self._gzip.write(piece)
        return self._take()

    def finish(self) -> bytes:
        with self._turn, self._pipe, self._gzip:
            self._gzip.write(bytes(2 * tarfile.BLOCKSIZE))
        self._encrypting.result()
        return self._take()

    def abandon(self) -> None:
        with self._turn, suppress(OSError, ValueError), self._pipe:
            self._gzip.close()

    def _take(self) -> bytes:
        return b"".join(self._ready.popleft() for _ in range(len(self._ready)))

    def _encrypt(self, read_end: int, keys: list[object]) -> None:
        with os.fdopen(read_end, "rb") as plain:
            pyrage.encrypt_io(plain, _Collector(self._ready), keys)


class _Collector(io.RawIOBase):
    def __init__(self, pieces: deque[bytes]) -> None:
        self._pieces = pieces

    def write(self, piece: bytes) -> int:  # type: ignore[override]
        self._pieces.append(bytes(piece))
        return len(piece)
