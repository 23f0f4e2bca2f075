"""Decrypts a backup's file as a stream, and says where it is damaged if it is."""

import io
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import pyrage

from gateway.backup import locks
from gateway.backup.manifest import BadBackup

AGE_MARK = b"age-encryption.org/v1\n"
HEADER_BYTES_MAX = 16_384
# From age's specification. Each chunk is authenticated by itself.
NONCE_BYTES, CHUNK_BYTES, TAG_BYTES = 16, 65_536, 16


class Envelope:
    def __init__(self, path: Path, key_file: str | None, ask_passphrase: Callable[[], str]) -> None:
        """The passphrase is asked for only if the file has one, and no identity is given."""
        self._path = path
        with path.open("rb") as file:
            start = file.read(HEADER_BYTES_MAX)
            self._size = file.seek(0, os.SEEK_END)
        first_line = b"".join(start.partition(b"\n")[:2])
        locked_key = locks.locked_key_in(first_line) if first_line.startswith(locks.LOCKED_KEY_MARK) else None
        if locked_key is None and first_line != AGE_MARK:
            raise BadBackup(f"{path} is not a Pehra backup, or is damaged in its first line.")
        self._header_at = len(first_line) if locked_key else 0
        self._chunks_at = self._end_of_header(start) + NONCE_BYTES
        self._is_own_key = key_file is None
        if key_file is not None:
            self._identities: list[Any] = locks.identities_in(key_file)
        elif locked_key:
            self._identities = locks.unlock(locked_key, ask_passphrase())
        else:
            raise BadBackup("This backup is encrypted to a public key. Give its secret key with --identity.")

    @contextmanager
    def opened(self) -> Iterator[IO[bytes]]:
        """Only authenticated bytes are given. Damage ends them early, and is raised at the block's end."""
        read_end, write_end = os.pipe()
        with ThreadPoolExecutor(1, "restore") as thread:
            decrypting = thread.submit(self._decrypt, write_end)
            try:
                with os.fdopen(read_end, "rb") as plain:
                    yield plain
            finally:
                # It outranks the reader's own complaint, which would only be about the early end.
                decrypting.result()

    def _decrypt(self, write_end: int) -> None:
        with suppress(BrokenPipeError), _Counted(write_end, "wb") as plain, self._path.open("rb") as file:
            file.seek(self._header_at)
            try:
                pyrage.decrypt_io(file, plain, self._identities)
            except pyrage.DecryptError as error:
                raise self._header_fault(error) from None
            except BrokenPipeError:
                raise
            except OSError:
                raise self._chunk_fault(plain.count // CHUNK_BYTES) from None

    def _end_of_header(self, start: bytes) -> int:
        last_line = start.find(b"\n--- ")
        end = start.find(b"\n", last_line + 1) + 1
        if last_line < 0 or not end or self._size < end + NONCE_BYTES:
            raise BadBackup(f"The backup is damaged or cut short in its header, before byte {len(start):,}.")
        return end

    def _header_fault(self, error: Exception) -> BadBackup:
        place = f"in its header, between bytes {self._header_at:,} and {self._chunks_at:,}"
        if not self._is_own_key and "No matching keys" in str(error):
            return BadBackup(f"The backup is not encrypted to this key, unless it is damaged {place}.")
        return BadBackup(f"The backup is damaged {place}.")

    def _chunk_fault(self, whole_chunks: int) -> BadBackup:
        begins = self._chunks_at + whole_chunks * (CHUNK_BYTES + TAG_BYTES)
        ends, begins = begins + CHUNK_BYTES + TAG_BYTES, begins if whole_chunks else begins - NONCE_BYTES
        if ends >= self._size:
            return BadBackup(
                f"The backup is cut short at byte {self._size:,}, or damaged after byte {begins:,}."
            )
        return BadBackup(f"The backup is damaged between bytes {begins:,} and {ends:,}, of {self._size:,}.")


class _Counted(io.FileIO):
    count = 0

    def write(self, piece: Any) -> int:
        written = super().write(piece)
        self.count += written
        return written
