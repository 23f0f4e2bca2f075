"""The pack on an OPA server, which the gateway keeps loaded.

Packages are uploaded under a root named for the revision, so gateways on different revisions can share a
server. An edit made on the server is undone by the next `maintain`. Until then its answers still name this
revision, so each is checked against the compiled pack. A firm's own controls are never uploaded:
`firm_judge` runs them.
"""

import re

import msgspec

from gateway.errors import Unavailable
from gateway.policy.compiler import ENTRYPOINT
from gateway.policy.engine import probe
from gateway.policy.firm_judge import FirmJudge
from gateway.policy.opa_api import OpaApi
from gateway.policy.pack import STAMP_FILE, Pack, with_stamp
from gateway.policy.verdict import Evaluation, Verdict, read_verdict
from gateway.policy.wasm_judge import WasmJudge

_ROOT_PACKAGE = re.compile(r"(^package\s+|\bdata\.)pehra\b", re.MULTILINE)
_decode_evaluation = msgspec.json.Decoder(Evaluation).decode


class ServerEngine:
    def __init__(self, pack: Pack, url: str) -> None:
        self.problem: str | None = "the server has not been checked yet"
        self._firm = FirmJudge(pack)
        self._pack = pack = pack.shipped
        self._witness = WasmJudge(pack)
        self._api = OpaApi(url)
        self._root = f"pehra_{pack.revision[:16]}"
        self._entrypoint = ENTRYPOINT.replace("pehra", self._root, 1)
        self._modules = {
            f"{self._root}/{name}": _ROOT_PACKAGE.sub(rf"\g<1>{self._root}", source)
            for name, source in with_stamp(pack.sources, pack.revision).items()
        }

    async def decide(self, facts: bytes) -> Verdict:
        if self.problem is not None:
            raise Unavailable("policy", self.problem)
        try:
            verdict = await self._ask(facts)
            if verdict != self._witness.decide(facts):
                raise Unavailable("policy", "the server's answer is not what this revision of the pack gives")
        except Unavailable as failure:
            self.problem = failure.detail
            raise
        return self._firm.tighten(verdict, facts)

    async def maintain(self) -> None:
        try:
            if repairs := await self._repairs():
                self.problem = "the server does not hold this revision of the pack"
                await self._restore(repairs)
            await probe(self._ask)
        except Unavailable as failure:
            self.problem = failure.detail
            raise
        self.problem = None

    async def close(self) -> None:
        await self._api.close_connection()
        self._witness.release()

    async def _ask(self, facts: bytes) -> Verdict:
        body = await self._api.evaluate(self._entrypoint, facts)
        try:
            evaluation = _decode_evaluation(body)
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise Unavailable("policy", "the server's answer is malformed") from None
        return read_verdict(self._pack, evaluation, facts)

    async def _repairs(self) -> dict[str, str | None]:
        """The source that each wrong or absent module should have, or None for one that should not exist."""
        held = {module.id: module.raw for module in await self._api.modules() if module.is_under(self._root)}
        strangers: dict[str, str | None] = dict.fromkeys(held.keys() - self._modules.keys())
        return strangers | {name: text for name, text in self._modules.items() if held.get(name) != text}

    async def _restore(self, repairs: dict[str, str | None]) -> None:
        # The stamp goes last, so that a half-loaded pack gives other gateways no answer at all.
        stamp_id = f"{self._root}/{STAMP_FILE}"
        pending = {name: repairs[name] for name in sorted(repairs, key=_shallow_first) if name != stamp_id}
        # OPA compiles after each change, so one that depends on another is refused until its turn comes.
        while pending:
            refused = {
                name: text for name, text in pending.items() if not await self._api.set_module(name, text)
            }
            if len(refused) == len(pending):
                raise Unavailable("policy", "the server refuses the pack")
            pending = refused
        await self._api.set_module(stamp_id, self._modules[stamp_id])
        if await self._repairs():
            raise Unavailable("policy", "the server did not keep the pack")


def _shallow_first(module_id: str) -> int:
    """Shared functions sit above the controls that call them."""
    return module_id.count("/")
