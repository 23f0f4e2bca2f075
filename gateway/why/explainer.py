"""Answers "why?" for any ID, within what the caller may see."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from typing import Any

from audit.query import Filter
from audit.store import JournalDown
from audit.writer import JournalWriter
from brokers.zone import IST
from gateway.errors import Unavailable
from gateway.journal.access import needing_journal
from gateway.journal.records import Origin
from gateway.offload import offload
from gateway.refusals import MALFORMED, NOT_FOUND, Refused
from gateway.replay.shelf import NoPack, Shelf
from gateway.why.account import explain
from gateway.why.chain import Chain
from gateway.why.controls import Guide
from gateway.why.finder import Finder, Search

ID_CHARACTERS_MAX = 255
MATCHES_MAX = 100
# Wording a decision takes about a millisecond, which is taken from orders unless a worker does it.
DECISIONS_IN_PROCESS_MAX = 8

_NOTHING = NOT_FOUND.because("No order or decision that this token may see has this ID.", "id")


@dataclass(frozen=True)
class Explainer:
    finder: Finder
    shelf: Shelf
    journal: JournalWriter
    _guides: dict[str, Guide] = field(default_factory=dict)

    async def why(
        self, origin: Origin, wanted: str, client_id: str | None = None, day: date | None = None
    ) -> dict[str, Any]:
        """`status` is `found`, or `several` with the `matches`. Raises `Refused` or `Unavailable`."""
        found = await self.find(origin, wanted, client_id, day)
        if isinstance(found, Search):
            return _several(found)
        return await self.tell(found, sees_firm=origin.caller.sees_firm)

    async def find(
        self, origin: Origin, wanted: str, client_id: str | None, day: date | None
    ) -> Chain | Search:
        if not 0 < len(wanted) <= ID_CHARACTERS_MAX or not wanted.isprintable():
            raise Refused(
                MALFORMED.because(f"`id` should be 1 to {ID_CHARACTERS_MAX} printable characters.", "id")
            )
        own = origin.caller.client_id
        if own and client_id not in (None, own):
            raise Refused(_NOTHING)
        since = datetime.combine(day, time(), IST) if day else None
        within = Filter(None, own or client_id, since=since, before=since and since + timedelta(days=1))
        with suppress(JournalDown):
            await self.journal.flush()
        with needing_journal():
            search = await self.finder.search(wanted, within)
            if not search.matches:
                raise Refused(_NOTHING)
            if len(search.matches) > 1 or search.is_cut_short:
                return search
            return await self.finder.chain(search.matches[0], search.decision_id)

    async def tell(self, chain: Chain, *, sees_firm: bool) -> dict[str, Any]:
        revisions = {each.data.get("policy_revision", "") for each in chain.decisions} - {""}
        guides = {each: guide for each in sorted(revisions) if (guide := await self._guide(each, chain))}
        if len(chain.decisions) > DECISIONS_IN_PROCESS_MAX:
            return await offload(explain, chain, guides, sees_firm)
        return explain(chain, guides, sees_firm)

    async def _guide(self, revision: str, chain: Chain) -> Guide | None:
        try:
            if revision not in self._guides:
                self._guides[revision] = Guide.of(await self.shelf.known(revision))
        except (NoPack, Unavailable):
            chain.notes.append(
                f"The controls of revision {revision} cannot be listed, as its sources cannot be used."
            )
        return self._guides.get(revision)


def _several(search: Search) -> dict[str, Any]:
    matches = [
        {
            "id": hit.order_id if hit.proves_order else hit.decision_id,
            "what": "order" if hit.proves_order else "denial",
            "at": hit.at.astimezone(IST).isoformat(),
            "client_id": hit.client_id,
            "symbol": hit.symbol,
        }
        for hit in search.matches[:MATCHES_MAX]
    ]
    advice = (
        "This ID matches more than one order or denial. Ask again with one of these IDs, a client or a date."
    )
    more = search.is_cut_short or len(search.matches) > MATCHES_MAX
    return {"status": "several", "account": [advice], "matches": matches, "more": more}
