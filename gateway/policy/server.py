"""The pack on an OPA server, which the gateway keeps loaded.

Packages are uploaded under a root named for the revision, so gateways on different revisions can share a
server. An edited server's answers still name this revision, so each is checked against the compiled pack.
`maintain` undoes an edit as soon as any answer shows it, and otherwise at the next listing. A firm's own
controls are never uploaded: `firm_judge` runs them.
"""

import re
from time import monotonic

import msgspec

from gateway.errors import Unavailable
from gateway.policy.compiler import ENTRYPOINT
from gateway.policy.engine import probe
from gateway.policy.firm_judge import FirmJudge
from gateway.policy.opa_api import NoAnswer, OpaApi
from gateway.policy.pack import STAMP_FILE, Pack, with_stamp
from gateway.policy.verdict import Evaluation, Verdict, read_verdict
from gateway.policy.wasm_judge import WasmJudge

_ROOT_PACKAGE = re.compile(r"(^package\s+|\bdata\.)pehra\b", re.MULTILINE)
# The listing is about a megabyte.
LISTING_SECONDS = 60
# Every control is asked about this, and none is asked about an empty input.
BARE_ORDER = b'{"op":"PLACE_ORDER"}'
_decode_evaluation = msgspec.json.Decoder(Evaluation).decode


class ServerEngine:
    def __init__(self, pack: Pack, url: str) -> None:
        self.problem: str | None = "the server has not been checked yet"
        self._is_suspect = self._is_out_of_service = True
        self._listed_at = 0.0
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
        if self._is_out_of_service:
            raise Unavailable("policy", self.problem or "")
        try:
            verdict = await self._witnessed(facts)
        except Unavailable as failure:
            self._note(failure)
            raise
        if not self._is_out_of_service:
            self.problem = None
        return self._firm.tighten(verdict, facts)

    async def maintain(self) -> None:
        try:
            if self._is_suspect or not await self._answers_rightly():
                await self._restore(await self._repairs())
                await probe(self._ask)
            elif monotonic() - self._listed_at >= LISTING_SECONDS:
                await self._look_over()
        except Unavailable as failure:
            self._note(failure)
            raise
        self.problem, self._is_suspect, self._is_out_of_service = None, False, False

    async def close(self) -> None:
        await self._api.close_connection()
        self._witness.release()

    def _note(self, failure: Unavailable) -> None:
        """One slow answer costs only its own order. After two in a row, none waits until the server is back."""
        self._is_suspect |= not isinstance(failure, NoAnswer)
        self._is_out_of_service = self._is_suspect or self.problem is not None
        self.problem = failure.detail

    async def _answers_rightly(self) -> bool:
        try:
            await self._witnessed(BARE_ORDER)
        except NoAnswer:
            raise
        except Unavailable:
            return False
        return True

    async def _look_over(self) -> None:
        """For an edit that has shown in no answer yet. No verdict rests on this, so a slow listing is let go."""
        try:
            repairs = await self._repairs()
        except NoAnswer:
            return
        await self._restore(repairs)

    async def _witnessed(self, facts: bytes) -> Verdict:
        verdict = await self._ask(facts)
        if verdict != self._witness.decide(facts):
            raise Unavailable("policy", "the server's answer is not what this revision of the pack gives")
        return verdict

    async def _ask(self, facts: bytes) -> Verdict:
        body = await self._api.evaluate(self._entrypoint, facts)
        try:
            evaluation = _decode_evaluation(body)
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise Unavailable("policy", "the server's answer is malformed") from None
        return read_verdict(self._pack, evaluation, facts)

    async def _repairs(self) -> dict[str, str | None]:
        """The source that each wrong or absent module should have, or None for one that should not exist."""
        self._listed_at = monotonic()
        held = {module.id: module.raw for module in await self._api.modules() if module.is_under(self._root)}
        strangers: dict[str, str | None] = dict.fromkeys(held.keys() - self._modules.keys())
        return strangers | {name: text for name, text in self._modules.items() if held.get(name) != text}

    async def _restore(self, repairs: dict[str, str | None]) -> None:
        if not repairs:
            return
        self._note(Unavailable("policy", "the server does not hold this revision of the pack"))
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
