"""The instruments as Kite programs know them: by a token, and in a daily CSV."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, cast

from starlette.responses import StreamingResponse

from audit.instants import instant, to_us
from audit.store import TABLE
from brokers.model import InstrumentKey
from gateway.clock import from_ms
from gateway.journal.access import needing_journal
from gateway.journal.records import KITE_ANSWERED
from gateway.kite.call import Call, refuse
from gateway.kite.dump import HEADER, Dump, Sources, dump_of, given_token, indexed, made_up_token
from gateway.kite.forms import contract_size
from gateway.kite.rows import Row
from gateway.market.quotes import VIX
from gateway.offload import offload
from gateway.reference.catalogue import Catalogue

if TYPE_CHECKING:
    from gateway.wiring.core import Core

# A list this short is made sooner than a worker starts.
ROWS_IN_PROCESS_MAX = 300
PIECE_BYTES = 256 * 1024
USED_WITHIN_MS = 7 * 24 * 60 * 60 * 1000

_ANY_ORDER = f"SELECT kind FROM {TABLE} WHERE at >= {instant('since')} AND kind = '{KITE_ANSWERED}' LIMIT 1"  # noqa: S608


def key_in(name: str) -> InstrumentKey:
    exchange, _, symbol = name.partition(":")
    return cast("InstrumentKey", (exchange, symbol))


@dataclass(frozen=True)
class Listed:
    catalogue: Catalogue
    dump: Dump
    edition: int = 0
    _tokens: dict[InstrumentKey, int] = field(default_factory=dict)

    def token_of(self, key: InstrumentKey) -> int:
        """An order placed elsewhere can be in something that is not listed."""
        if key not in self._tokens:
            self._tokens[key] = self.dump.token_of(":".join(key).encode()) or made_up_token(key)
        return self._tokens[key]

    def key_named(self, name: str) -> InstrumentKey | None:
        """Kite takes `EXCHANGE:SYMBOL`, or a token."""
        if name.isdecimal() and len(name) <= 10:
            return self.dump.key_of(int(name))
        return key_in(name) if self.dump.token_of(name.encode()) else None

    def size_of(self, key: InstrumentKey) -> int:
        return contract_size(key, self.catalogue) or 1

    def naming(self, key: InstrumentKey) -> Row:
        return {"exchange": key[0], "tradingsymbol": key[1], "instrument_token": self.token_of(key)}


class InstrumentList:
    def __init__(self, core: "Core") -> None:
        self._core = core
        self._listed: Listed | None = None
        self._making: asyncio.Task[None] | None = None
        self._has_looked_back = False

    async def listed(self, *, latest: bool = False) -> Listed:
        """While a new list is made, the last one serves all but those who need the `latest`."""
        if self._listed is None or self._listed.catalogue is not self._core.directory.instruments:
            making = self._start_making()
            if self._listed is None or latest:
                # A caller who gives up must not waste the work.
                await asyncio.shield(making)
        return cast("Listed", self._listed)

    async def covering(self, keys: Iterable[InstrumentKey]) -> Listed:
        """Until the first list is made, a short one of just these serves, unless a token has to be made up."""
        if self._listed is None:
            catalogue, sources = self._core.directory.instruments, self._sources()
            tokens = {key: given_token(sources, catalogue, key) for key in set(keys)}
            if all(tokens.values()):
                return Listed(catalogue, indexed(tokens, {}), -1)
        return await self.listed()

    def prepare(self) -> None:
        """A program is about, and will soon need the list."""
        if self._listed is None:
            self._start_making()

    async def prepare_if_used(self) -> None:
        """After a restart, a program's first read may be for an exit. A gateway that serves none pays nothing."""
        core = self._core
        if self._has_looked_back or len(core.directory.instruments) <= ROWS_IN_PROCESS_MAX:
            return
        since = {"since": to_us(from_ms(core.clock.now_ms() - USED_WITHIN_MS))}
        with needing_journal():
            if await core.archive.select(("kind",), _ANY_ORDER, since):
                self.prepare()
        self._has_looked_back = True

    async def csv(self, call: Call) -> StreamingResponse:
        parts = (await self.listed(latest=True)).dump.csv
        if call.named and call.named[0] not in parts:
            refuse("exchange", f"should be one of {', '.join(parts)}")
        wanted = [HEADER, *(parts[name] for name in call.named or parts)]
        length = {"content-length": str(sum(map(len, wanted)))}
        return StreamingResponse(_in_pieces(wanted), headers=length, media_type="text/csv")

    def _start_making(self) -> asyncio.Task[None]:
        if self._making is None or self._making.done():
            self._making = self._core.background.spawn(self._make())
        return self._making

    def _sources(self) -> Sources:
        directory, token_of = self._core.directory, self._core.around.token_of
        catalogue, own = directory.instruments, directory.own_instruments
        tokens = {key: token_of(key) for key in (*own, VIX)} if token_of else {}
        datasets = {name: each for name, each in directory.datasets.items() if each.kind != "price_history"}
        return Sources(own, datasets, catalogue.today, catalogue.previous, tokens)

    async def _make(self) -> None:
        directory = self._core.directory
        catalogue, edition, sources = directory.instruments, directory.edition, self._sources()
        is_short = len(catalogue) <= ROWS_IN_PROCESS_MAX
        self._listed = Listed(
            catalogue, dump_of(sources) if is_short else await offload(dump_of, sources), edition
        )


async def _in_pieces(parts: list[bytes]) -> AsyncIterator[bytes]:
    for part in parts:
        for start in range(0, len(part), PIECE_BYTES):
            yield part[start : start + PIECE_BYTES]
            await asyncio.sleep(0)
