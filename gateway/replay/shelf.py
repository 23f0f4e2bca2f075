"""The packs that are not in force: past revisions, and candidates."""

import asyncio
from collections.abc import Callable
from pathlib import Path

import msgspec
from anyio import BrokenWorkerProcess
from sqlalchemy import select

from gateway.directory import tables
from gateway.directory.database import Database
from gateway.errors import CannotStart
from gateway.offload import offload
from gateway.policy.pack import Pack
from gateway.replay.building import build_candidate, build_stored

PACKS_KEPT = 16
COMPLAINT_CHARACTERS_MAX = 2_000

Sources = dict[str, str]


class NoPack(Exception):
    """Says why a revision or a candidate cannot be used."""


class Shelf:
    def __init__(self, database: Database, cache_dir: Path, in_force: Callable[[], Pack]) -> None:
        self.in_force = in_force
        self._database = database
        self._cache_dir = cache_dir
        self._built: dict[str, Pack] = {}
        self._turn = asyncio.Lock()

    async def known(self, revision: str) -> Pack:
        """A revision names its content, so a pack that is at hand needs no look at the database."""
        return self._at_hand(revision) or await self.stored(revision)

    async def stored(self, revision: str) -> Pack:
        """From the database's sources, and only if they still hash to the revision."""
        wanted = select(tables.policies.c.sources).where(tables.policies.c.revision == revision)
        found = await self._database.run(lambda connection: connection.execute(wanted).scalar())
        if found is None:
            raise NoPack("The database has no sources for this revision.")
        pack = self._at_hand(revision)
        if pack is None or pack.sources != found:
            pack = await self._build(build_stored, _as_files(found))
        if pack.revision != revision:
            raise NoPack("The stored sources do not hash to this revision.")
        self._built[revision] = pack
        if len(self._built) > PACKS_KEPT:
            del self._built[next(iter(self._built))]
        return pack

    async def with_controls(self, firm_sources: Sources) -> Pack:
        """The shipped pack, with these in place of the firm's present controls."""
        return await self._build(build_candidate, firm_sources)

    def _at_hand(self, revision: str) -> Pack | None:
        pack = self.in_force()
        return pack if pack.revision == revision else self._built.get(revision)

    async def _build(self, build: Callable[[Sources, Path], Pack], sources: Sources) -> Pack:
        async def in_turn() -> Pack:
            async with self._turn:
                return await offload(build, sources, self._cache_dir)

        try:
            # Ending the worker would leave `opa` running with no one to time it.
            return await asyncio.shield(in_turn())
        except CannotStart as error:
            raise NoPack(str(error)[:COMPLAINT_CHARACTERS_MAX]) from None
        except (BrokenWorkerProcess, MemoryError):
            raise NoPack("Building it takes too much memory.") from None
        except (KeyError, OSError):
            raise NoPack("Its sources are not a whole pack.") from None


def _as_files(stored: object) -> Sources:
    """They become files before their hash is known, so an altered row must not name one outside the folder."""
    try:
        sources = msgspec.convert(stored, Sources)
    except msgspec.ValidationError:
        raise NoPack("The stored sources are not a set of files.") from None
    if any(Path(name).is_absolute() or ".." in Path(name).parts for name in sources):
        raise NoPack("The stored sources are not a set of files.")
    return sources
