"""Keeps the gateway's process from holding memory that it has finished with. It does nothing without glibc."""

import ctypes
import mmap
import platform
from pathlib import Path

import psutil

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
# Left alone, each thread gets an arena, and each arena learns to keep up to 64 MB after one large read.
_MALLOC_OPTIONS = {_M_ARENA_MAX: 2, _M_MMAP_THRESHOLD: 2 << 20, _M_TRIM_THRESHOLD: 8 << 20}
# Neither is ever unloaded, and each runs most of its code only once.
_LARGE_LIBRARIES = ("_chdb", "_libwasmtime")

_libc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def limit_arenas() -> None:
    """Call it before threads start."""
    if _libc:
        for option, value in _MALLOC_OPTIONS.items():
            _libc.mallopt(option, value)


def shed_start_up() -> None:
    """Gives back what only start-up needed. A library's page that is wanted again is still in the kernel's cache."""
    if _libc:
        _libc.malloc_trim(0)
        for start, end in _unchanged_library_spans():
            _libc.madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.MADV_DONTNEED)


def _unchanged_library_spans() -> list[tuple[int, int]]:
    """A page that the loader has written to differs from the file's, so dropping it would corrupt the library."""
    return [
        (int(start, 16), int(end, 16))
        for span in psutil.Process().memory_maps(grouped=False)
        if Path(span.path).name.startswith(_LARGE_LIBRARIES)
        and "w" not in span.perms
        and not (span.anonymous or span.swap)
        for start, end in [span.addr.split("-")]
    ]
