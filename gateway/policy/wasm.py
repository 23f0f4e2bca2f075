"""The default engine: the pack compiled to Wasm and run in this process."""

from gateway.errors import CannotStart, Unavailable
from gateway.policy.engine import probe
from gateway.policy.firm_judge import FirmJudge
from gateway.policy.pack import Pack
from gateway.policy.verdict import Verdict
from gateway.policy.wasm_judge import WasmJudge


class WasmEngine:
    def __init__(self, pack: Pack) -> None:
        self.problem: str | None = None
        try:
            self._shipped = WasmJudge(pack.shipped)
        except Unavailable as failure:
            raise CannotStart(f"The policy pack cannot be loaded: {failure.detail}") from failure
        self._firm = FirmJudge(pack)

    async def decide(self, facts: bytes) -> Verdict:
        return self._firm.tighten(self._shipped.decide(facts), facts)

    async def maintain(self) -> None:
        try:
            await probe(self.decide)
        except Unavailable as failure:
            self.problem = failure.detail
            raise
        self.problem = None

    async def close(self) -> None:
        self._shipped.release()
