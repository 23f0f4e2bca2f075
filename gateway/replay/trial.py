"""One run of recorded decisions past a pack and limits."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field

import msgspec
from anyio import BrokenWorkerProcess
from msgspec import Struct

from gateway.directory.directory import Directory
from gateway.offload import offload
from gateway.policy.pack import Pack
from gateway.refusals import TOO_BROAD, Refused
from gateway.replay.candidate import LayerChange
from gateway.replay.judging import Page, judge_page
from gateway.replay.override import Override
from gateway.replay.shelf import PACKS_KEPT, NoPack, Shelf
from gateway.replay.tally import Tally

# Small enough that handing one over holds this interpreter for only a millisecond or two.
PAGE_ROWS = 500
PAGE_SECONDS_MAX = 120


class _Data(Struct, frozen=True, gc=False):
    policy_revision: str = ""


class _Heading(Struct, frozen=True, gc=False):
    data: _Data
    client_id: str = ""


_decode = msgspec.json.Decoder(_Heading).decode


@dataclass(frozen=True)
class Trial:
    shelf: Shelf
    directory: Directory
    # None leaves each decision under its recorded pack.
    pack: Pack | None
    change: LayerChange | None
    _recorded: dict[str, Pack | str] = field(default_factory=dict)
    _overrides: dict[str, Override | None] = field(default_factory=dict)

    async def judge(self, bodies: list[bytes]) -> Tally:
        if not bodies:
            return Tally()
        headings = _headings(bodies)
        revisions = {each.data.policy_revision for each in headings} - {""}
        packs = {revision: self.pack or await self._recorded_pack(revision) for revision in revisions}
        overrides = {
            each.client_id: found for each in headings if (found := await self._override(each.client_id))
        }
        try:
            async with asyncio.timeout(PAGE_SECONDS_MAX):
                return await offload(judge_page, Page(bodies, packs, overrides))
        except (TimeoutError, BrokenWorkerProcess):
            message = (
                f"Judging {len(bodies)} decisions took over {PAGE_SECONDS_MAX} seconds, or ended its worker."
            )
            raise Refused(TOO_BROAD.because(message)) from None

    async def _recorded_pack(self, revision: str) -> Pack | str:
        if (found := self._recorded.get(revision)) is None:
            try:
                found = await self.shelf.stored(revision)
            except NoPack as why:
                found = f"Revision {revision}: {why}"
            if len(self._recorded) >= PACKS_KEPT:
                self._recorded.clear()
            self._recorded[revision] = found
        return found

    async def _override(self, client_id: str) -> Override | None:
        if self.change and client_id not in self._overrides:
            self._overrides[client_id] = self.change.override_for(client_id, self.directory)
            # A page can bring hundreds of new clients, and orders must get a turn between them.
            await asyncio.sleep(0)
        return self._overrides.get(client_id)


def _headings(bodies: list[bytes]) -> set[_Heading]:
    headings = set()
    for body in bodies:
        # The worker counts what cannot be read.
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            headings.add(_decode(body))
    return headings
