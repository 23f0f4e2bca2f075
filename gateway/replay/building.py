"""Builds packs in a worker process, with a cap on memory that `opa` inherits."""

import resource
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gateway.policy.firm import build_with_firm
from gateway.policy.pack import Pack, build_pack
from gateway.services.programs import ensure_programs

MEMORY_BYTES_MAX = 1 << 30


def build_stored(sources: dict[str, str], cache_dir: Path) -> Pack:
    opa = ensure_programs(cache_dir) / "opa"
    with _memory_capped():
        return build_pack(sources, opa, cache_dir)


def build_candidate(firm_sources: dict[str, str], cache_dir: Path) -> Pack:
    opa = ensure_programs(cache_dir) / "opa"
    with _memory_capped():
        return build_with_firm(firm_sources, opa, cache_dir)


@contextmanager
def _memory_capped() -> Iterator[None]:
    """Only the soft limit moves, since the worker goes on to other work."""
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    cap = MEMORY_BYTES_MAX if soft == resource.RLIM_INFINITY else min(soft, MEMORY_BYTES_MAX)
    resource.setrlimit(resource.RLIMIT_DATA, (cap, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))
